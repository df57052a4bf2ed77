"""Runs the tool that the first argument names. The scripts in `bin` start this file by its path."""

import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from anymetal_sdk import ToolError

tool, *arguments = sys.argv[1:]
try:
    sys.exit(importlib.import_module(f"anymetal_sdk.{tool}").main(arguments))
except (ToolError, OSError) as error:
    sys.exit(f"{tool}: error: {error}")
except KeyboardInterrupt:
    sys.exit(130)
