"""Other people's whole Metal programs, built unedited under `anymetal sdk`."""

import sys

SDK = (sys.executable, "-m", "anymetal", "sdk")
