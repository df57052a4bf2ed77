"""The `%%metal` cell magic, which `%load_ext anymetal` adds."""

import argparse
import shlex
from typing import Any, NoReturn

from ._cli import _sources
from ._errors import ArgumentError, Error
from ._native import Library, device


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ArgumentError(f"{message}\n{self.format_usage()}")

    def parse_line(self, line: str) -> argparse.Namespace:
        try:
            options = self.parse_args(shlex.split(line))
        except ValueError as error:
            self.error(str(error))
        if options.name and not options.name.isidentifier():
            self.error(f"`{options.name}` cannot be the name of a variable")
        return options


def register(shell: Any) -> None:
    parser = _Parser(prog="%%metal", add_help=False)
    parser.add_argument("name", nargs="?")
    _sources.configure(parser)

    def metal(line: str, cell: str) -> Library:
        """Compiles the cell, and makes each kernel a variable.

        %%metal [NAME] [-D NAME[=VALUE]] [-I DIR] [--math MODE] [--device ID]

        With NAME, only that variable is set, to the library.
        """
        try:
            options = parser.parse_line(line)
            # The magic's own line is the cell's first.
            library = device(options.device).compile("\n" + cell, **_sources.chosen(options))
            kernels = (name for name in library if name.isidentifier())
            shell.push(
                {options.name: library}
                if options.name
                else {name: library[name] for name in kernels}
            )
        except Error as error:
            # IPython shows this instead of a traceback through our code.
            report = str(error).replace("<source>:", "cell:").splitlines()
            vars(error)["_render_traceback_"] = lambda: report
            raise
        return library

    shell.register_magic_function(metal, "cell")
