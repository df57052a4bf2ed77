"""Buffers, events and fences, and what textures share with buffers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import NDArray

from ... import Buffer
from .. import _runtime, objc
from .._objects import NO_LABEL, NSObject, accessors
from ._constants import HAZARD_TRACKING_MODE, PURGEABLE_STATE, STORAGE_MODE_SHIFT

if TYPE_CHECKING:
    from ._device import MTLDevice

_Object = TypeVar("_Object")


def expect(value: object, kind: type[_Object]) -> _Object:
    """Refuses a nil, or a pair of result and error, where Metal would crash on it."""
    if not isinstance(value, kind):
        raise TypeError(f"expected an {kind.__name__}, not {value!r}")
    return value


class DeviceObject(NSObject):
    """Something that a device made."""

    label, setLabel_ = accessors(NO_LABEL)

    def __init__(self, device: "MTLDevice") -> None:
        self._device = device

    def device(self) -> "MTLDevice":
        return self._device


def storage_mode_in(options: int) -> int:
    return options >> STORAGE_MODE_SHIFT & 0xF


class MTLResource(DeviceObject):
    """A buffer or a texture."""

    def __init__(self, device: "MTLDevice", options: int) -> None:
        super().__init__(device)
        self._options = options

    def resourceOptions(self) -> int:
        return self._options

    def storageMode(self) -> int:
        return storage_mode_in(self._options)

    def cpuCacheMode(self) -> int:
        return self._options & 0xF

    def hazardTrackingMode(self) -> int:
        return HAZARD_TRACKING_MODE["Tracked"]

    def setPurgeableState_(self, state: int) -> int:
        """Nothing is ever purged, which Metal allows."""
        return PURGEABLE_STATE["NonVolatile"]


class MTLBuffer(MTLResource):
    def __init__(
        self, device: "MTLDevice", native: Buffer, options: int, heap_share: object = None
    ) -> None:
        super().__init__(device, options)
        self._native = native
        self._heap_share = heap_share  # The buffer counts against its heap until this is dropped.
        self._cached_view: NDArray[Any] | None = None

    def length(self) -> int:
        return self._native.nbytes

    allocatedSize = length

    def gpuAddress(self) -> int:
        return self._native.address

    def contents(self) -> Any:
        """An `objc.varlist`, or `objc.NULL` for private storage."""
        if self._native.storage == "private":
            return objc.NULL
        view = self._cached_view
        return objc.varlist((_runtime.view(self._native) if view is None else view).data)

    def didModifyRange_(self, range: Sequence[int]) -> None:
        """Managed storage needs no synchronising, so this only checks the range."""
        self._native._byte_range(*range)

    def _cache_view(self) -> None:
        """Takes a view now, so that `contents` need not wait for work that is committed later.

        That work may wait for an event which the host signals only after it has called `contents`.
        """
        if self._cached_view is None and self._native.storage != "private":
            self._cached_view = _runtime.view(self._native)


class MTLEvent(DeviceObject):
    def __init__(self, device: "MTLDevice") -> None:
        super().__init__(device)
        self._native = device._native.event()


class MTLSharedEvent(MTLEvent):
    def signaledValue(self) -> int:
        return self._native.value

    def setSignaledValue_(self, value: int) -> None:
        self._native.signal(value)

    def waitUntilSignaledValue_timeoutMS_(self, value: int, milliseconds: int) -> bool:
        return self._native.wait(value, milliseconds / 1000)


class MTLFence(DeviceObject):
    """A queue's commands never overlap here, so a fence has nothing to hold back."""
