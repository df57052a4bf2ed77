"""The `anymetal` command. Each subcommand is a module with `configure` and `run`."""

import argparse
import sys
from collections.abc import Sequence

from .. import Error, __version__
from . import cache, compile, demo, devices, inspect, run, sdk

COMMANDS = {
    "demo": demo,
    "devices": devices,
    "run": run,
    "sdk": sdk,
    "compile": compile,
    "inspect": inspect,
    "cache": cache,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line and returns its exit status."""
    parser = argparse.ArgumentParser(
        prog="anymetal",
        description="Run Metal compute kernels on CPUs, NVIDIA GPUs and Apple's Metal.",
    )
    parser.add_argument("--version", action="version", version=f"anymetal {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, command in COMMANDS.items():
        command.configure(
            commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        )
    options = parser.parse_args(arguments)
    if options.command is None:
        parser.print_help(sys.stderr)
        return 2
    try:
        status: int = COMMANDS[options.command].run(options)
    except BrokenPipeError:  # A reader such as `head` has had enough.
        return 1
    except (Error, OSError) as error:
        print(f"anymetal: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
