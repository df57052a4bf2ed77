"""Builds a whole Metal source around the body of an MLX kernel."""

import contextlib
import functools
import importlib.util
import re
from collections.abc import Sequence
from pathlib import Path

from .. import _origins

_BUILT_INS = {
    "uint3": """thread_position_in_grid thread_position_in_threadgroup threadgroup_position_in_grid
        threadgroups_per_grid threads_per_grid threads_per_threadgroup
        dispatch_threads_per_threadgroup grid_origin grid_size""",
    "uint": """thread_index_in_threadgroup thread_index_in_simdgroup thread_index_in_quadgroup
        simdgroup_index_in_threadgroup quadgroup_index_in_threadgroup simdgroups_per_threadgroup
        quadgroups_per_threadgroup dispatch_simdgroups_per_threadgroup
        dispatch_quadgroups_per_threadgroup threads_per_simdgroup thread_execution_width""",
}
OWN_HELPERS = Path(__file__).with_name("mlx_helpers")
_MLX_HELPERS = "mlx/backend/metal/kernels/utils.h"
# Older versions of MLX have a `bf16.h` for each version of the language.
_MLX_BFLOAT_FOLDER = "mlx/backend/metal/kernels/metal_3_1"


def host_name(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII) or "kernel"


def text(
    name: str,
    header: str,
    body: str,
    template: Sequence[tuple[str, str]],
    parameters: Sequence[str],
    callers: _origins.Callers,
) -> str:
    """`template` has each parameter's declaration and its argument. The helpers go before this."""
    built_ins = [
        f"{kind} {built_in} [[{built_in}]]"
        for kind, names in _BUILT_INS.items()
        for built_in in names.split()
        if built_in in body
    ]
    name = host_name(name)
    function, attributes = f"custom_kernel_{name}", f'[[host_name("{name}")]] [[kernel]]'
    start, end = f"{attributes} void {function}(", "}"
    if template:
        formal, actual = (", ".join(column) for column in zip(*template, strict=True))
        start = f"template <{formal}>\n[[kernel]] void {function}("
        end += f"\ntemplate {attributes} decltype({function}<{actual}>) {function}<{actual}>;"
    signature = f"{start}\n    " + ",\n    ".join([*parameters, *built_ins]) + ") {"
    return "\n".join(
        [
            _origins.with_line_directives(header, callers, f"<header of {name}>") if header else "",
            f'\n#line 1 "<signature of {name}>"\n{signature}',
            _origins.with_line_directives(body, callers, f"<source of {name}>"),
            f'\n#line 1 "<end of {name}>"\n{end}\n',
        ]
    )


@functools.cache
def helpers() -> str:
    """What MLX puts before every kernel: its own headers where it is installed, or else ours.

    They are pasted in, as MLX does. With a folder to search, a kernel could include more of them
    here than on a Mac.
    """
    try:
        package = importlib.util.find_spec("mlx")
    except ValueError:  # Something that is not MLX was put in its place.
        package = None
    for folder in (package and package.submodule_search_locations) or []:
        with contextlib.suppress(FileNotFoundError):
            folders = [Path(folder, "include"), Path(folder, "include", _MLX_BFLOAT_FOLDER)]
            return _pasted(folders, _MLX_HELPERS, set())
    return _pasted([OWN_HELPERS], "mlx_helpers.h", set())


def _pasted(folders: list[Path], name: str, seen: set[str]) -> str:
    if name in seen:
        return ""
    seen.add(name)
    lines = [f'#line 1 "<{name}>"']
    folder = next((folder for folder in folders if (folder / name).exists()), folders[0])
    for number, line in enumerate((folder / name).read_text("utf-8").split("\n"), 1):
        if included := re.match(r'#include "(.+)"', line):
            lines += [_pasted(folders, included[1], seen), f'#line {number + 1} "<{name}>"']
        else:
            lines.append("" if line.startswith("#pragma once") else line)
    return "\n".join(lines)
