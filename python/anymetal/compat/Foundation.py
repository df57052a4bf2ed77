"""The little of PyObjC's `Foundation` that compute scripts use."""

import dataclasses
import os
import pathlib
import urllib.parse
from collections.abc import Mapping
from typing import Any, Self, TypeVar

from . import _bytes
from ._objects import NSObject, Structure, missing_name_hook

__all__ = [
    "NSURL",
    "NSArray",
    "NSAutoreleasePool",
    "NSBundle",
    "NSData",
    "NSDictionary",
    "NSError",
    "NSLocalizedDescriptionKey",
    "NSMakeRange",
    "NSNumber",
    "NSObject",
    "NSRange",
    "NSString",
    "NSUTF8StringEncoding",
]
__getattr__ = missing_name_hook("Foundation")

_Item = TypeVar("_Item")

NSLocalizedDescriptionKey = "NSLocalizedDescription"
NSUTF8StringEncoding = 4
_FILE_READ_ERROR = 256


@dataclasses.dataclass(eq=False)
class NSRange(Structure):
    location: int = 0
    length: int = 0


def NSMakeRange(location: int, length: int) -> NSRange:
    return NSRange(location, length)


class NSError(NSObject):
    def __init__(self, domain: str = "", code: int = 0, description: str = "") -> None:
        self._domain, self._code, self._description = domain, code, description

    def domain(self) -> str:
        return self._domain

    def code(self) -> int:
        return self._code

    def localizedDescription(self) -> str:
        return self._description

    def userInfo(self) -> dict[str, str]:
        return {NSLocalizedDescriptionKey: self._description}

    def __repr__(self) -> str:
        return f'Error Domain={self._domain} Code={self._code} "{self._description}"'


class NSAutoreleasePool(NSObject):
    def drain(self) -> None:
        """Objects are freed as soon as they are unused, so none are left."""


class NSBundle(NSObject):
    """The Metal framework, for `objc.loadBundleFunctions`. There is no other."""

    @classmethod
    def bundleWithPath_(cls, path: str) -> Self | None:
        return cls() if pathlib.PurePath(path).name == "Metal.framework" else None

    @classmethod
    def bundleWithIdentifier_(cls, identifier: str) -> Self | None:
        return cls() if identifier == "com.apple.Metal" else None

    def load(self) -> bool:
        return True


class NSURL(NSObject):
    """The place of a file."""

    def __init__(self, path: str = "") -> None:
        self._path = path

    @classmethod
    def fileURLWithPath_(cls, path: str | os.PathLike[str]) -> Self:
        return cls(os.path.abspath(path))

    @classmethod
    def URLWithString_(cls, text: str) -> Self:
        parts = urllib.parse.urlsplit(text)
        if parts.scheme not in ("", "file"):
            raise ValueError(f"anymetal's NSURL names only files, not {text!r}")
        return cls(urllib.parse.unquote(parts.path))

    def path(self) -> str:
        return self._path


class NSData(bytes, NSObject):
    @classmethod
    def dataWithBytes_length_(cls, data: object, length: int) -> Self:
        return cls(_bytes.pointed_at(data, length).tobytes())

    @classmethod
    def dataWithContentsOfFile_(cls, path: str) -> Self | None:
        try:
            return cls(pathlib.Path(path).read_bytes())
        except OSError:
            return None

    def length(self) -> int:
        return len(self)

    def bytes(self) -> memoryview:
        return memoryview(self)


class NSString(str, NSObject):
    @classmethod
    def stringWithString_(cls, text: str) -> Self:
        return cls(text)

    @classmethod
    def stringWithUTF8String_(cls, text: bytes) -> Self:
        return cls(text.decode())

    @classmethod
    def stringWithContentsOfFile_encoding_error_(
        cls, path: str, encoding: int, error: object
    ) -> tuple[Self, None] | tuple[None, NSError]:
        if encoding != NSUTF8StringEncoding:
            raise ValueError("anymetal's NSString reads only NSUTF8StringEncoding")
        try:
            return cls(pathlib.Path(path).read_bytes().decode("utf-8-sig")), None
        except (OSError, UnicodeError) as problem:
            return None, NSError("NSCocoaErrorDomain", _FILE_READ_ERROR, str(problem))

    def UTF8String(self) -> bytes:
        return self.encode()


class NSNumber(NSObject):
    """Makes Python's numbers, which is what PyObjC's are to a script."""

    numberWithBool_ = staticmethod(bool)
    numberWithInt_ = numberWithInteger_ = numberWithUnsignedInt_ = staticmethod(int)
    numberWithFloat_ = numberWithDouble_ = staticmethod(float)


class NSDictionary(NSObject):
    """Makes Python's dictionaries."""

    @staticmethod
    def dictionaryWithDictionary_(items: Mapping[Any, _Item]) -> dict[Any, _Item]:
        return dict(items)


class NSArray(list[_Item], NSObject):
    def count(self, *item: _Item) -> int:
        """The length, or how often `item` occurs."""
        return super().count(*item) if item else len(self)

    def objectAtIndex_(self, index: int) -> _Item:
        return self[index]

    def containsObject_(self, item: _Item) -> bool:
        return item in self
