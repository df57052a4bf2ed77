"""Makes `python -m anymetal` the same as `anymetal`."""

import sys

from ._cli import main

sys.exit(main())
