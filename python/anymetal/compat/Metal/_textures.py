"""Textures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self, TypeVar

from ... import Texture
from .. import _bytes, _runtime
from .._objects import Copyable, accessors
from ._constants import STORAGE_MODE_SHIFT, TEXTURE_TYPE, TEXTURE_USAGE
from ._resources import HeapPlace, MTLResource, storage_mode_in

if TYPE_CHECKING:
    from ._device import MTLDevice

Triple = Sequence[int]
_Region = Sequence[Triple]
_Data = TypeVar("_Data")


class MTLTextureDescriptor(Copyable):
    textureType, setTextureType_ = accessors(TEXTURE_TYPE["2D"])
    pixelFormat, setPixelFormat_ = accessors(70)  # RGBA8Unorm
    width, setWidth_ = accessors(1)
    height, setHeight_ = accessors(1)
    depth, setDepth_ = accessors(1)
    arrayLength, setArrayLength_ = accessors(1)
    mipmapLevelCount, setMipmapLevelCount_ = accessors(1)
    sampleCount, setSampleCount_ = accessors(1)
    usage, setUsage_ = accessors(TEXTURE_USAGE["ShaderRead"])
    storageMode, setStorageMode_ = accessors(0)
    cpuCacheMode, setCpuCacheMode_ = accessors(0)
    hazardTrackingMode, setHazardTrackingMode_ = accessors(0)
    allowGPUOptimizedContents, setAllowGPUOptimizedContents_ = accessors(True)

    @classmethod
    def texture2DDescriptorWithPixelFormat_width_height_mipmapped_(
        cls, format: int, width: int, height: int, mipmapped: bool
    ) -> Self:
        descriptor = cls()
        descriptor.setPixelFormat_(format)
        descriptor.setWidth_(width)
        descriptor.setHeight_(height)
        if mipmapped:
            descriptor.setMipmapLevelCount_(int(max(width, height)).bit_length())
        return descriptor

    def resourceOptions(self) -> int:
        storage = self.storageMode() << STORAGE_MODE_SHIFT
        return self.cpuCacheMode() | storage | self.hazardTrackingMode() << 8

    def setResourceOptions_(self, options: int) -> None:
        self.setCpuCacheMode_(options & 0xF)
        self.setStorageMode_(storage_mode_in(options))
        self.setHazardTrackingMode_(options >> 8 & 0x3)


class MTLTexture(MTLResource):
    def __init__(
        self,
        device: "MTLDevice",
        native: Texture,
        descriptor: MTLTextureDescriptor,
        place: HeapPlace | None = None,
    ) -> None:
        super().__init__(device, descriptor.resourceOptions(), place)
        self._descriptor = descriptor.copy()
        self._native = native

    def textureType(self) -> int:
        return self._descriptor.textureType()

    def pixelFormat(self) -> int:
        return self._descriptor.pixelFormat()

    def width(self) -> int:
        return int(self._descriptor.width())

    def height(self) -> int:
        return int(self._descriptor.height())

    def depth(self) -> int:
        return int(self._descriptor.depth())

    def arrayLength(self) -> int:
        return int(self._descriptor.arrayLength())

    def usage(self) -> int:
        return self._descriptor.usage()

    def mipmapLevelCount(self) -> int:
        return 1

    sampleCount = mipmapLevelCount

    def allocatedSize(self) -> int:
        return self._native.nbytes

    def replaceRegion_mipmapLevel_withBytes_bytesPerRow_(
        self, region: _Region, level: int, data: object, row_stride: int
    ) -> None:
        self.replaceRegion_mipmapLevel_slice_withBytes_bytesPerRow_bytesPerImage_(
            region, level, 0, data, row_stride, 0
        )

    def replaceRegion_mipmapLevel_slice_withBytes_bytesPerRow_bytesPerImage_(
        self,
        region: _Region,
        level: int,
        slice: int,
        data: object,
        row_stride: int,
        image_stride: int,
    ) -> None:
        part, strides = native_region(region, slice, level), (row_stride, image_stride)
        memory = _bytes.pointed_at(data, self._native._region_byte_len(part, strides))
        _runtime.access(lambda: self._native._write_region(part, memory, strides))

    def getBytes_bytesPerRow_fromRegion_mipmapLevel_(
        self, data: _Data, row_stride: int, region: _Region, level: int
    ) -> _Data:
        return self.getBytes_bytesPerRow_bytesPerImage_fromRegion_mipmapLevel_slice_(
            data, row_stride, 0, region, level, 0
        )

    def getBytes_bytesPerRow_bytesPerImage_fromRegion_mipmapLevel_slice_(
        self,
        data: _Data,
        row_stride: int,
        image_stride: int,
        region: _Region,
        level: int,
        slice: int,
    ) -> _Data:
        """Fills `data`, and returns it as PyObjC returns an output argument."""
        part, strides = native_region(region, slice, level), (row_stride, image_stride)
        memory = _bytes.pointed_at(data, self._native._region_byte_len(part, strides))
        _runtime.access(lambda: self._native._read_region(part, memory, strides))
        return data


def native_region(region: _Region, slice: int, level: int) -> tuple[Triple, Triple, int, int]:
    """A region as the native module takes it."""
    origin, size = region
    return [*origin], [*size], slice, level
