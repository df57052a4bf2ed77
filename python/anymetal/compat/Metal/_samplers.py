"""Samplers."""

from typing import TYPE_CHECKING

from ..._native import _new_sampler
from .._objects import NO_LABEL, Copyable, accessors
from ._resources import DeviceObject

if TYPE_CHECKING:
    from ._device import MTLDevice


class MTLSamplerDescriptor(Copyable):
    label, setLabel_ = accessors(NO_LABEL)
    minFilter, setMinFilter_ = accessors(0)
    magFilter, setMagFilter_ = accessors(0)
    sAddressMode, setSAddressMode_ = accessors(0)
    tAddressMode, setTAddressMode_ = accessors(0)
    rAddressMode, setRAddressMode_ = accessors(0)
    borderColor, setBorderColor_ = accessors(0)
    normalizedCoordinates, setNormalizedCoordinates_ = accessors(True)
    # A texture has one level, so there is nothing for this to choose.
    mipFilter, setMipFilter_ = accessors(0)


class MTLSamplerState(DeviceObject):
    def __init__(self, device: "MTLDevice", descriptor: MTLSamplerDescriptor) -> None:
        super().__init__(device)
        self.setLabel_(descriptor.label())
        self._native = _new_sampler(device._native, descriptor)
