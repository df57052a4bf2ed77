"""The little of PyObjC's `objc` that compute scripts use."""

import contextlib
import importlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ._objects import NSObject, lacking_name

__all__ = [
    "NO",
    "NULL",
    "YES",
    "autorelease_pool",
    "error",
    "loadBundle",
    "loadBundleFunctions",
    "lookUpClass",
    "nil",
    "nosuchclass_error",
    "varlist",
]
__getattr__ = lacking_name("objc")

nil = None
YES = True
NO = False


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


def _metal() -> dict[str, Any]:
    return vars(importlib.import_module(".Metal", __package__))


def _classes() -> dict[str, type]:
    types = ((name, value) for name, value in _metal().items() if isinstance(value, type))
    return {name: value for name, value in types if issubclass(value, NSObject)}


def lookUpClass(name: str) -> type:
    if (found := _classes().get(name)) is None:
        raise nosuchclass_error(name)
    return found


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
