"""Base classes that behave as PyObjC's proxies of Objective-C objects and C structures do."""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeVar

_Value = TypeVar("_Value")


def missing_name_hook(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which tells that the name may exist in the real module."""

    def refuse(name: str) -> NoReturn:
        raise AttributeError(f"anymetal's `{module}` module does not provide `{name}`", name=name)

    return refuse


def _missing_selector(owner: type, name: str) -> AttributeError:
    selector = name if name.startswith("_") else name.replace("_", ":")
    return AttributeError(
        f"anymetal's {owner.__name__} does not provide the selector `{selector}` ({name})",
        name=name,
    )


class _Class(type):
    if not TYPE_CHECKING:

        def __getattr__(cls, name):
            raise _missing_selector(cls, name)


class NSObject(metaclass=_Class):
    """The root class. Python's collector frees objects, so counting references does nothing."""

    @classmethod
    def alloc(cls) -> Self:
        return cls()

    @classmethod
    def new(cls) -> Self:
        return cls.alloc().init()

    def init(self) -> Self:
        return self

    def retain(self) -> Self:
        return self

    def autorelease(self) -> Self:
        return self

    def release(self) -> None:
        pass

    def isEqual_(self, other: object) -> bool:
        return self == other

    def isKindOfClass_(self, kind: type) -> bool:
        return isinstance(self, kind)

    conformsToProtocol_ = isKindOfClass_

    def className(self) -> str:
        return type(self).__name__

    def description(self) -> str:
        return str(self)

    def respondsToSelector_(self, selector: str | bytes) -> bool:
        name = selector.decode() if isinstance(selector, bytes) else selector
        return hasattr(self, name.replace(":", "_"))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise _missing_selector(type(self), name)


NO_LABEL: str | None = None


class Copyable(NSObject):
    def copy(self) -> Self:
        return copy.copy(self)


def accessors(default: _Value) -> tuple[Callable[[Any], _Value], Callable[[Any, _Value], None]]:
    """The getter and the setter of a property."""

    def get(self: object) -> _Value:
        value: _Value = vars(self).get(key, default)
        return value

    def set(self: object, value: _Value) -> None:
        vars(self)[key] = value

    key = f"_property_{id(get)}"
    return get, set


@dataclasses.dataclass(eq=False)
class Structure:
    """A C structure, which also acts as the tuple of its fields."""

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, field.name) for field in dataclasses.fields(self))

    def __len__(self) -> int:
        return len(dataclasses.fields(self))

    def __getitem__(self, index: int | slice) -> Any:
        return (*self,)[index]

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, dataclasses.fields(self)[index].name, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Structure | tuple | list) and (*self,) == (*other,)

    def copy(self) -> Self:
        return copy.copy(self)
