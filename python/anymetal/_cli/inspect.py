"""Show the signatures and layouts of a file's kernels, or the code that is generated for one."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Iterator
from typing import Any

from .. import ArgumentError, Kernel, _native
from .. import device as open_device
from .._arrays import Dtype
from . import _output, _sources
from ._progress import with_progress


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("kernel", nargs="?", metavar="KERNEL", help="default: all of them")
    parser.add_argument("--emit", choices=["ir", "asm", "ptx"], help="show generated code")
    parser.add_argument("--lines", action="store_true", help="show source lines in that code")
    parser.add_argument("--architecture", default="sm_90", help="of the PTX (default: %(default)s)")
    parser.add_argument(
        "--after",
        action="append",
        default=[],
        metavar="PASS",
        help="show what a pass leaves on the way to that code; `all` for every pass",
    )
    parser.add_argument("--time-passes", action="store_true", help="list the passes, with times")
    parser.add_argument(
        "-C",
        dest="constants",
        action="append",
        default=[],
        type=_constant,
        metavar="NAME=VALUE",
        help="set a function constant to a number, true, false or [a, list]",
    )
    _sources.configure(parser)
    _output.offer_json(parser)


def _constant(text: str) -> tuple[str, object]:
    name, value = _sources.definition(text)
    try:
        return name, json.loads(value)
    except ValueError:
        message = f"`{name}` needs a number, true, false or [a, list], not `{value}`"
        raise argparse.ArgumentTypeError(message) from None


def run(options: argparse.Namespace) -> int:
    shows_passes = options.after or options.time_passes
    emit = options.emit or ("asm" if shows_passes or options.lines else None)
    form = options.architecture if emit == "ptx" else emit
    # Any of the three forms can be had from the CPU's device, and needs no GPU.
    device = open_device(options.device or ("cpu" if form else None))
    library = _sources.load(device, options.file, options)
    for _, report in _native._warnings(library):
        print(report, file=sys.stderr)
    names = [options.kernel] if options.kernel else library.names
    if form and len(names) != 1:
        raise ArgumentError(f"showing code needs the name of one of the {len(names)} kernels")
    kernels = [library.kernel(name, dict(options.constants)) for name in with_progress(names)]
    if form and shows_passes:
        _show_passes(kernels[0], form, options)
    elif form:
        code = _native._code(kernels[0], form, lines=options.lines)
        print(json.dumps({"name": names[0], "code": code}) if options.json else code)
    elif options.json:
        _output.print_json([_as_json(kernel) for kernel in kernels])
    else:
        print(
            "\n\n".join("\n".join(_lines(kernel)) for kernel in kernels)
            or f"{options.file} has no kernels"
        )
    return 0


def _show_passes(kernel: Kernel, form: str, options: argparse.Namespace) -> None:
    shown = None if "all" in options.after else options.after
    passes = _native._passes(kernel, form, shown, lines=options.lines)
    known = dict.fromkeys(name for name, _, _ in passes)
    if unknown := [name for name in shown or [] if name not in known]:
        raise ArgumentError(
            f"the pass `{unknown[0]}` is none of {', '.join(known)}; `--emit` chooses the back end"
        )
    if options.json:
        keys = "name", "seconds", "output"
        listed = [dict(zip(keys, each, strict=True)) for each in passes]
        _output.print_json({"name": kernel.name, "passes": listed})
        return
    for name, _, output in passes:
        if output is not None:
            print(f"; after {name}\n{output}")
    if options.time_passes:
        times = [(name, seconds) for name, seconds, _ in passes]
        for name, seconds in [*times, ("total", sum(seconds for _, seconds in times))]:
            print(f"{seconds * 1000:10.2f} ms  {name}")


def _fields(dtype: Dtype, prefix: str = "", start: int = 0) -> Iterator[dict[str, Any]]:
    """Every field, those of nested structs by their dotted names."""
    for name, (inner, offset, *_) in (dtype.fields or {}).items():
        if inner.names:
            yield from _fields(inner, f"{prefix}{name}.", start + offset)
        else:
            element = "struct" if inner.base.names else inner.base.name
            spelling = element + "".join(f"[{length}]" for length in inner.shape)
            yield {
                "name": prefix + name,
                "offset": start + offset,
                "size": inner.itemsize,
                "dtype": spelling,
            }


def _as_json(kernel: Kernel) -> dict[str, object]:
    parameters = [
        vars(each)
        | {"dtype": str(each.dtype), "size": each.dtype.itemsize, "fields": [*_fields(each.dtype)]}
        for each in kernel.parameters
    ]
    constants = [dataclasses.asdict(each) for each in kernel.constants]
    return {"name": kernel.name, "parameters": parameters, "constants": constants}


def _lines(kernel: Kernel) -> Iterator[str]:
    yield f"kernel {kernel.name}"
    for parameter in kernel.parameters:
        slot, size = f"{parameter.kind}({parameter.index})", parameter.dtype.itemsize
        notes = [f"{size} bytes"] * bool(parameter.dtype.names) + ["optional"] * parameter.optional
        yield f"  {slot:<22}{', '.join([f'{parameter.type} {parameter.name}', *notes])}"
        for field in _fields(parameter.dtype):
            yield f"  {'':<22}  {field['offset']:>5}  {field['name']}: {field['dtype']}"
    for constant in kernel.constants:
        slot = f"function_constant({constant.index})"
        note = "" if constant.required else ", optional"
        yield f"  {slot:<21} {constant.type} {constant.name}{note}"
