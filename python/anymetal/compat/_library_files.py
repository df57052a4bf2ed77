"""Library files. Only Apple can write a `.metallib`, so ours is source after a magic line."""

import pathlib

from .. import ArgumentError, Device, Library

_MAGIC = b"// A Metal library for anymetal, which compiles it when it is opened.\n"
_METALLIB_MAGIC = b"MTLB"


def pack(source: str) -> bytes:
    return _MAGIC + source.encode()


def unpack(device: Device, contents: bytes) -> Library:
    """Opens what `pack` made, or Apple's format."""
    if contents.startswith(_MAGIC):
        return device.compile(contents.removeprefix(_MAGIC).decode(errors="replace"))
    if not contents.startswith(_METALLIB_MAGIC):
        raise ArgumentError("this is not a compiled Metal library")
    return device.load_bytes(contents)


def load(device: Device, path: pathlib.Path) -> Library:
    """As `unpack`, for a file. Of Apple's, which can be huge, only the index is read."""
    with path.open("rb") as file:
        start = file.read(len(_METALLIB_MAGIC))
        is_metallib = start == _METALLIB_MAGIC and path.suffix == ".metallib"
        return device.load(path) if is_metallib else unpack(device, start + file.read())
