"""The library file of `pymetal`. Only Apple can write a `.metallib`, so ours is source after a
magic line, which `Device.load_bytes` knows."""

_MAGIC = b"// A Metal library for anymetal, which compiles it when it is opened.\n"


def pack(source: str) -> bytes:
    return _MAGIC + source.encode()
