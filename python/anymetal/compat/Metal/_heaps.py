"""Heaps. A heap only counts bytes: each of its buffers has memory of its own."""

import dataclasses
import weakref
from typing import TYPE_CHECKING

from ... import _native
from .._objects import Copyable, Structure, accessors
from ._constants import STORAGE_MODE
from ._resources import DeviceObject, MTLBuffer, storage_mode_in

if TYPE_CHECKING:
    from ._device import MTLDevice


@dataclasses.dataclass(eq=False)
class MTLSizeAndAlign(Structure):
    size: int = 0
    align: int = 0


class MTLHeapDescriptor(Copyable):
    size, setSize_ = accessors(0)
    storageMode, setStorageMode_ = accessors(STORAGE_MODE["Private"])
    cpuCacheMode, setCpuCacheMode_ = accessors(0)
    hazardTrackingMode, setHazardTrackingMode_ = accessors(0)
    type, setType_ = accessors(0)

    def setResourceOptions_(self, options: int) -> None:
        self.setStorageMode_(storage_mode_in(options))


class MTLHeap(DeviceObject):
    def __init__(self, device: "MTLDevice", descriptor: MTLHeapDescriptor) -> None:
        super().__init__(device)
        self._native = _native._Heap(device._native, int(descriptor.size()))
        self._storage_mode = descriptor.storageMode()
        self._buffers: weakref.WeakSet[MTLBuffer] = weakref.WeakSet()

    def size(self) -> int:
        return self._native.size

    def storageMode(self) -> int:
        return self._storage_mode

    def usedSize(self) -> int:
        return self._native.used_size

    def maxAvailableSizeWithAlignment_(self, alignment: int) -> int:
        return self._native.available_size

    def newBufferWithLength_options_(self, length: int, options: int) -> MTLBuffer | None:
        def make() -> MTLBuffer | None:
            if (share := self._native.allocate(int(length), options)) is None:
                return None
            buffer = MTLBuffer(self._device, share.buffer, options, heap_share=share)
            self._buffers.add(buffer)
            return buffer

        return self._device._allocate(make)
