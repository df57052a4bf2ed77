"""Library files. Only Apple can write a real one, so ours is marked source code."""

import pathlib
import tempfile

from .. import ArgumentError, Device, Library

_MARK = b"// A Metal library for anymetal, which compiles it when it is opened.\n"
_APPLES_MARK = b"MTLB"


def pack(source: str) -> bytes:
    return _MARK + source.encode()


def unpack(device: Device, contents: bytes) -> Library:
    """Opens what `pack` made, or Apple's format on a device that can."""
    if contents.startswith(_MARK):
        return device.compile(contents.removeprefix(_MARK).decode(errors="replace"))
    if not contents.startswith(_APPLES_MARK):
        raise ArgumentError("this is not a compiled Metal library")
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "library.metallib")
        path.write_bytes(contents)
        return device.load(path)
