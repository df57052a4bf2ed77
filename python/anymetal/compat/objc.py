"""The little of PyObjC's `objc` that compute scripts use."""

import builtins
import contextlib
import importlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ._objects import NSObject, missing_name_hook

__all__ = [
    "NO",
    "NULL",
    "YES",
    "ProtocolError",
    "autorelease_pool",
    "error",
    "getClassList",
    "loadBundle",
    "loadBundleFunctions",
    "lookUpClass",
    "macos_available",
    "nil",
    "nosuchclass_error",
    "objc_object",
    "pathForFramework",
    "protocolNamed",
    "pyobjc_id",
    "python_method",
    "recycleAutoreleasePool",
    "registerMetaDataForSelector",
    "removeAutoreleasePool",
    "varlist",
]
__getattr__ = missing_name_hook("objc")

__version__ = "12.1"
"""That of the PyObjC that these modules follow."""

_Method = TypeVar("_Method")

super = builtins.super
objc_object = NSObject
nil = None
YES = True
NO = False

# The type codes that signatures and metadata are written in. PyObjC makes these names public.
_C_ID, _C_CLASS, _C_SEL, _C_VOID, _C_PTR, _C_CHARPTR = b"@", b"#", b":", b"v", b"^", b"*"
_C_CHR, _C_SHT, _C_INT, _C_LNG, _C_LNG_LNG = b"c", b"s", b"i", b"l", b"q"
_C_UCHR, _C_USHT, _C_UINT, _C_ULNG, _C_ULNG_LNG = b"C", b"S", b"I", b"L", b"Q"
_C_FLT, _C_DBL, _C_BOOL, _C_NSBOOL, _C_NSInteger, _C_NSUInteger = b"f", b"d", b"B", b"Z", b"q", b"Q"
_C_IN, _C_OUT, _C_INOUT, _C_CONST = b"n", b"o", b"N", b"r"


class _Null:
    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "objc.NULL"


NULL = _Null()
"""A null pointer. As an `error` argument, it says that the error is not wanted."""


class error(Exception):
    """What the bridge to Objective-C raises."""


class nosuchclass_error(error):
    """No class has that name."""


class ProtocolError(error):
    """No protocol has that name."""


def _metal() -> dict[str, Any]:
    return vars(importlib.import_module(".Metal", __package__))


def _classes() -> dict[str, type]:
    types = ((name, value) for name, value in _metal().items() if isinstance(value, type))
    return {name: value for name, value in types if issubclass(value, NSObject)}


def lookUpClass(name: str) -> type:
    if (found := _classes().get(name)) is None:
        raise nosuchclass_error(name)
    return found


def getClassList(ignore_invalid_identifiers: bool = False) -> tuple[type, ...]:
    return tuple(_classes().values())


def protocolNamed(name: str) -> type:
    """Each of Metal's protocols has one class here, which stands for it."""
    if (found := _classes().get(name)) is None:
        raise ProtocolError(f"protocol {name!r} does not exist")
    return found


def registerMetaDataForSelector(
    class_: bytes | str, selector: bytes | str, metadata: Mapping[str, Any]
) -> None:
    """Selectors here know their arguments and who owns their results, so nothing changes."""
    if not isinstance(class_, bytes | str) or not isinstance(selector, bytes | str):
        raise TypeError("a class and a selector are named by bytes")
    if not isinstance(metadata, Mapping):
        raise TypeError("metadata must be a dictionary")


def pyobjc_id(obj: NSObject) -> int:
    """A number that tells the object from all others. It is no pointer to call."""
    if not isinstance(obj, NSObject):
        raise TypeError("not an Objective-C object")
    return id(obj)


def macos_available(major: int, minor: int = 0, patch: int = 0) -> bool:
    """These modules answer as macOS 15 does, whose language is their default."""
    return (major, minor, patch) <= (15, 0, 0)


def recycleAutoreleasePool() -> None:
    """Objects are freed as soon as they are unused, so there is nothing to drain."""


removeAutoreleasePool = recycleAutoreleasePool


def python_method(method: _Method) -> _Method:
    """Every method is Python's already."""
    return method


def pathForFramework(path: str) -> str:
    return path


def loadBundle(
    module_name: str,
    module_globals: dict[str, Any],
    bundle_path: str = "",
    bundle_identifier: str = "",
    scan_classes: bool = True,
) -> NSObject:
    """Puts the classes of Metal, which is the only framework here, in `module_globals`."""
    bundles = _metal()["NSBundle"]
    bundle: NSObject | None = bundles.bundleWithPath_(bundle_path)
    bundle = bundle or bundles.bundleWithIdentifier_(bundle_identifier)
    if bundle is None:
        raise ImportError(f"anymetal does not provide {bundle_path or bundle_identifier}")
    if scan_classes:
        module_globals.update(_classes())
    return bundle


def loadBundleFunctions(
    bundle: object,
    module_globals: dict[str, Any],
    functionInfo: Iterable[Sequence[Any]],
    skip_undefined: bool = True,
) -> None:
    for name, *_ in functionInfo:
        if name in _metal():
            module_globals[name] = _metal()[name]
        elif not skip_undefined:
            raise error(f"cannot find a function: {name}")


@contextlib.contextmanager
def autorelease_pool() -> Iterator[None]:
    """Objects are freed as soon as they are unused, so there is nothing to drain."""
    yield


class varlist:
    """A pointer to bytes, such as a buffer's `contents()`. Each item is a `bytes` of length 1."""

    def __init__(self, memory: memoryview) -> None:
        self._memory = memory

    def as_buffer(self, count: int) -> memoryview:
        """A live view of the first `count` bytes."""
        return self._range(slice(count))

    def as_tuple(self, count: int) -> tuple[bytes, ...]:
        return tuple(bytes([byte]) for byte in self.as_buffer(count))

    def __getitem__(self, key: int | slice) -> bytes | tuple[bytes, ...]:
        memory = self._range(key)
        return varlist(memory).as_tuple(len(memory)) if isinstance(key, slice) else bytes(memory)

    def __setitem__(self, key: int | slice, value: bytes | Iterable[bytes | int]) -> None:
        items = (item if isinstance(item, bytes) else bytes([item]) for item in value)
        self._range(key)[:] = b"".join(items)

    def _range(self, key: int | slice) -> memoryview:
        if not isinstance(key, slice):
            key = slice(key, key + 1)
        start, stop = key.start or 0, key.stop
        if stop is None or key.step not in (None, 1) or start < 0 or stop < 0:
            raise ValueError("a pointer takes no negative index, and a slice needs an end")
        if stop > len(self._memory):
            raise IndexError(f"{stop} bytes are more than the {len(self._memory)} that are there")
        return self._memory[start:stop]
