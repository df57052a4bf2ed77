"""Converts the arguments of a compute encoder as the replaced packages take them."""

from typing import Self

from .. import Buffer, CommandBuffer, Kernel, Sampler, Texture
from ._runtime import KernelWarning, Size, warn


def build(kernel: Kernel) -> Kernel:
    """Builds a kernel now, as making a pipeline state does, so that its errors are raised here."""
    _ = kernel.max_threads_per_group
    return kernel


class Encoder:
    """A lenient compute encoder. None unbinds, and sizes may be floats, as in C."""

    def __init__(self, commands: CommandBuffer) -> None:
        self.native = commands._lenient_compute()

    def set_buffer(self, index: int, buffer: Buffer | None, offset: int = 0) -> None:
        if buffer is None:
            self.native._unbind("buffer", index)
        else:
            self.native.set_buffer(index, buffer, offset)

    def set_texture(self, index: int, texture: Texture | None) -> None:
        if texture is None:
            self.native._unbind("texture", index)
        else:
            self.native.set_texture(index, texture)

    def set_sampler(self, index: int, sampler: Sampler | None) -> None:
        if sampler is None:
            self.native._unbind("sampler", index)
        else:
            self.native.set_sampler(index, sampler)

    def dispatch_threads(self, grid: Size, group_size: Size) -> None:
        self.native.dispatch_threads(_integers(grid), _integers(group_size))
        self._show_warnings()

    def dispatch_groups(self, groups: Size, group_size: Size) -> None:
        self.native.dispatch_groups(_integers(groups), _integers(group_size))
        self._show_warnings()

    def dispatch_indirect(self, counts: Buffer, offset: int, group_size: Size) -> None:
        self.native.dispatch_indirect(counts, _integers(group_size), offset=offset)
        self._show_warnings()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.native.end()

    def _show_warnings(self) -> None:
        for message in self.native._take_warnings():
            warn(message, KernelWarning)


def _integers(size: Size) -> list[int]:
    return [int(length) for length in size]
