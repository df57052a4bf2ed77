"""Show the disk cache's folder and size, or clear it."""

import argparse

from .. import _native
from . import _output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="remove every entry")
    _output.offer_json(parser)


def run(options: argparse.Namespace) -> int:
    if options.clear:
        _native._clear_cache()
    entries, size, capacity = _native._cache_usage()
    folder = _native._cache_folder()
    if options.json:
        _output.print_json(
            {
                "folder": folder and str(folder),
                "entries": entries,
                "bytes": size,
                "capacity": capacity,
            }
        )
        return 0
    print(f"folder: {folder or 'none'}")
    print(f"entries: {entries}")
    print(f"size: {size / 2**20:.1f} of {capacity >> 20} MiB")
    return 0
