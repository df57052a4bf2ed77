"""The options of the commands that run another program."""

import argparse


def configure(parser: argparse.ArgumentParser, metavar: str, help: str) -> None:
    parser.add_argument("--device", metavar="ID", help="a device id (default: the default device)")
    parser.add_argument("--profile", metavar="FILE", help="write a trace that Perfetto opens")
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar=metavar, help=help)
    parser.set_defaults(refuse=parser.error)


def words(options: argparse.Namespace) -> list[str]:
    """The program and its arguments."""
    given: list[str] = options.words
    return given[1:] if given[:1] == ["--"] else given
