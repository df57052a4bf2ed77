"""Heaps."""

import dataclasses
from typing import TYPE_CHECKING

from ... import ArgumentError, _native
from .._objects import Copyable, Structure, accessors
from ._constants import HEAP_TYPE, STORAGE_MODE, STORAGE_MODE_SHIFT
from ._resources import DeviceObject, HeapPlace, MTLBuffer, expect, storage_mode_in
from ._textures import MTLTexture, MTLTextureDescriptor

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
    type, setType_ = accessors(HEAP_TYPE["Automatic"])

    def setResourceOptions_(self, options: int) -> None:
        self.setStorageMode_(storage_mode_in(options))


class MTLHeap(DeviceObject):
    def __init__(self, device: "MTLDevice", descriptor: MTLHeapDescriptor) -> None:
        super().__init__(device)
        self._storage_mode, self._type = descriptor.storageMode(), descriptor.type()
        if self._type not in HEAP_TYPE.values():
            raise ArgumentError(f"anymetal has no MTLHeapType {self._type}")
        is_placement = self._type == HEAP_TYPE["Placement"]
        placement = self._storage_mode << STORAGE_MODE_SHIFT if is_placement else None
        self._native = _native._Heap(device._native, int(descriptor.size()), placement)

    def size(self) -> int:
        return self._native.size

    allocatedSize = currentAllocatedSize = size

    def type(self) -> int:
        return self._type

    def storageMode(self) -> int:
        return self._storage_mode

    def usedSize(self) -> int:
        return self._native.used_size

    def maxAvailableSizeWithAlignment_(self, alignment: int) -> int:
        return self._native.available_size

    def newBufferWithLength_options_(self, length: int, options: int) -> MTLBuffer | None:
        return self.newBufferWithLength_options_offset_(length, options, None)

    def newBufferWithLength_options_offset_(
        self, length: int, options: int, offset: int | None
    ) -> MTLBuffer | None:
        def make() -> MTLBuffer | None:
            if (made := self._native.buffer(int(length), options, offset)) is None:
                return None
            return MTLBuffer(self._device, made[0], options, HeapPlace(self, offset or 0, made[1]))

        return self._device._allocate(make)

    def newTextureWithDescriptor_(self, descriptor: MTLTextureDescriptor) -> MTLTexture | None:
        return self.newTextureWithDescriptor_offset_(descriptor, None)

    def newTextureWithDescriptor_offset_(
        self, descriptor: MTLTextureDescriptor, offset: int | None
    ) -> MTLTexture | None:
        def make() -> MTLTexture | None:
            made = self._native.texture(expect(descriptor, MTLTextureDescriptor), offset)
            if made is None:
                return None
            place = HeapPlace(self, offset or 0, made[1])
            return MTLTexture(self._device, made[0], descriptor, place)

        return self._device._allocate(make)
