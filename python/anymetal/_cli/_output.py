"""The `--json` option."""

import argparse
import json


def offer_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))
