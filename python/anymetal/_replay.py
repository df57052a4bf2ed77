"""Replays a kernel's call, to time it or to watch it, without touching the caller's data."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _arrays, _exchange, _native, _pickling
from ._arrays import Array
from ._errors import ArgumentError
from ._native import Buffer, Device, Kernel, Texture

_LAUNCH = ("threads", "groups", "group_size", "timeout")


def options(keywords: dict[str, Any], **defaults: Any) -> list[Any]:
    """Takes `options` out of a call's keywords, and gives a value for each of the defaults."""
    given = keywords.pop("options", None) or {}
    if not isinstance(given, Mapping) or given.keys() - defaults.keys():
        raise ArgumentError(
            f"options must be a dict with any of {', '.join(defaults)}, not {given!r}"
        )
    return list((defaults | dict(given)).values())


def observe(
    kernel: Kernel,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    trace: tuple[list[int], int] | None,
) -> tuple[list[Any], list[Any], bool, str | None]:
    """Runs a call on the interpreter, as `Kernel._observe` does."""
    interpreter = _native._open_interpreter()
    call = ReplayableCall(interpreter, arguments, keywords)
    twin = _pickling.kernel_on(interpreter, kernel)
    return twin._observe(tuple(call.arguments), call.keywords, trace)


class ReplayableCall:
    """A call on copies of its arguments, which are restored before every run."""

    def __init__(self, device: Device, arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
        self._device, self._queue = device, device.command_queue()
        self._copies: dict[int, tuple[Any, Any]] = {}
        self.arguments = [self._copy(each) for each in arguments]
        self.keywords = {
            name: value if name in _LAUNCH else self._copy(value)
            for name, value in keywords.items()
        }

    def _copy(self, value: Any, *, is_member: bool = False) -> Any:
        if isinstance(value, Mapping):
            return {name: self._copy(each, is_member=True) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._copy(each, is_member=True) for each in value]
        if dataclasses.is_dataclass(value):
            return self._copy(dict(_arrays.fields(value) or ()))
        # An array inside a struct or a list is passed by value, so the kernel cannot change it.
        if is_member and not isinstance(value, Buffer):
            return value
        if id(value) not in self._copies:
            if isinstance(value, Texture):
                rebuild, parts = _pickling.reduce_texture(value)
                pair: list[Any] = [rebuild(*parts, self._device) for _ in "ab"]
            elif (data := _contents(value)) is not None:
                pair = [self._device.array(data) for _ in "ab"]
            else:
                return value
            self._copies[id(value)] = pair[0], pair[1]
        return self._copies[id(value)][1]

    def run(self, kernel: Kernel, changes: dict[str, Any]) -> float:
        """Its seconds on the device, with `changes` to the call's keywords."""
        commands = self._queue.command_buffer()
        with commands.blit() as blit:
            for original, working in self._copies.values():
                blit.copy(original, working)
        commands.commit()
        commands.wait()
        submission = kernel.submit(*self.arguments, **self.keywords | changes)
        submission.wait()
        return submission.gpu_time or 0.0

    def results(self) -> list[Array]:
        return [np.array(working.numpy()) for _, working in self._copies.values()]


def _contents(value: Any) -> Array | None:
    if isinstance(value, np.generic | bytes):
        return None
    value = _exchange.import_if_foreign(value)
    if isinstance(value, Buffer):
        return _pickling.contents(value)
    try:
        return _arrays.view(value)
    except ArgumentError:
        return None
