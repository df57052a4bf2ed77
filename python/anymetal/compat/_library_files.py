"""Library files. Only Apple can write a real one, so ours is marked source code."""

import pathlib

from .. import ArgumentError, Device, Library

_MARK = b"// A Metal library for anymetal, which compiles it when it is opened.\n"
_APPLES_MARK = b"MTLB"


def pack(source: str) -> bytes:
    return _MARK + source.encode()


def unpack(device: Device, contents: bytes) -> Library:
    """Opens what `pack` made, or Apple's format."""
    if contents.startswith(_MARK):
        return device.compile(contents.removeprefix(_MARK).decode(errors="replace"))
    if not contents.startswith(_APPLES_MARK):
        raise ArgumentError("this is not a compiled Metal library")
    return device.load_bytes(contents)


def load(device: Device, path: pathlib.Path) -> Library:
    """As `unpack`, for a file. Of Apple's, which can be huge, only the index is read."""
    with path.open("rb") as file:
        start = file.read(len(_APPLES_MARK))
        is_apples = start == _APPLES_MARK and path.suffix == ".metallib"
        return device.load(path) if is_apples else unpack(device, start + file.read())
