"""Importing this module makes tinygrad 0.14's `METAL` device run on anymetal's default device.

It takes the place of `tinygrad.runtime.ops_metal`, where tinygrad looks for these classes by name.
"""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tinygrad.device import BufferSpec, Compiled, Compiler, LRUAllocator, Program, TinyELF
from tinygrad.renderer import cstyle

from .. import Buffer, CommandBuffer, Error, _native, _warnings, device
from ._runtime import errors_as
from ._streams import Stream

__all__: list[str] = []


class MetalCompiler(Compiler):
    """Leaves the source as it is, since tinygrad's worker processes may not open a device."""


class MetalRenderer(cstyle.MetalRenderer):
    """Tinygrad sends its renderer to its workers, which then import this module too."""


class MetalDevice(Compiled):
    def __init__(self, name: str) -> None:
        self.native = device()
        self.stream = Stream(self.native, CommandBuffer.wait)
        # Apple9 has bfloat and simdgroup_matrix.
        super().__init__(name, MetalAllocator(self), [MetalRenderer], MetalProgram, arch="Apple9")

    def synchronize(self) -> None:
        with errors_as(RuntimeError):
            self.stream.finish()


class MetalProgram(Program[MetalDevice]):
    """Failures are RuntimeErrors, which tinygrad's search takes for a candidate to pass over."""

    def __init__(self, dev: MetalDevice, obj: TinyELF) -> None:
        self._device = dev
        self._signature = obj.signature
        with errors_as(RuntimeError), _warnings.suppressed():
            self._kernel = dev.native.compile(obj.lib.decode(), math="safe")[obj.name]

    def __call__(
        self,
        *bufs: Buffer,
        global_size: Sequence[int] = (1, 1, 1),
        local_size: Sequence[int] = (1, 1, 1),
        vals: Sequence[int] = (),
        wait: bool = False,
        **_: Any,
    ) -> float | None:
        with errors_as(RuntimeError):
            commands = self._device.stream.queue.command_buffer()
            with commands.compute() as encoder:
                encoder.set_kernel(self._kernel)
                for index, buffer in enumerate(bufs):
                    encoder.set_buffer(index, buffer)
                scalars = self._signature[len(bufs) :]
                for value, (_name, index, dtype, _shape) in zip(vals, scalars, strict=True):
                    encoder.set_bytes(
                        index, value.to_bytes(dtype.itemsize, "little", signed=value < 0)
                    )
                encoder.dispatch_groups(global_size, local_size)
            self._device.stream.commit(commands)
        if not wait:
            return None
        self._device.synchronize()
        return commands.gpu_time


class MetalAllocator(LRUAllocator[MetalDevice]):
    def _alloc(self, size: int, options: BufferSpec) -> Buffer:
        if options.external_ptr is not None:
            raise Error("a tensor cannot be made from the address of one of Apple's MTLBuffers")
        with errors_as(MemoryError):
            buffer: Buffer = self.dev.native.zeros(size, np.uint8)
        return buffer

    def _offset(self, buf: Buffer, size: int, offset: int) -> Buffer:
        return buf[offset : offset + size]

    def _as_buffer(self, src: Buffer) -> memoryview:
        return src.numpy().data

    def _copyin(self, dest: Buffer, src: memoryview) -> None:
        self.dev.synchronize()
        self._as_buffer(dest)[:] = src

    def _copyout(self, dest: memoryview, src: Buffer) -> None:
        self.dev.synchronize()
        dest[:] = self._as_buffer(src)


def _put_clang_on_path() -> tempfile.TemporaryDirectory[str]:
    """Puts our compiler on the path as `clang`, with which tinygrad works out constant tensors."""
    compiler, _ = _native._compiler()
    command = [str(compiler), "clang"] if compiler.stem == "zig" else [str(compiler)]
    folder = tempfile.TemporaryDirectory(prefix="anymetal-")
    script = Path(folder.name, "clang")
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o700)
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), folder.name])
    return folder


if sys.modules.setdefault("tinygrad.runtime.ops_metal", sys.modules[__name__]).__name__ != __name__:
    raise Error("tinygrad has already loaded its own METAL device; import this module earlier")

if shutil.which("clang") is None:
    _clang_folder = _put_clang_on_path()
