"""Shows users' source lines, in a terminal or a page, as the text that they are."""

import contextlib
import pathlib


def visible(text: str) -> str:
    """With tabs expanded, and nothing that a terminal would take as a command."""
    return "".join(it if it.isprintable() else " " for it in text.expandtabs(4)).rstrip()


def short_path(file: str) -> str:
    with contextlib.suppress(ValueError):
        file = str(pathlib.Path(file).relative_to(pathlib.Path.cwd()))
    return visible(file)
