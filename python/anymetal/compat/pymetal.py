"""The `pymetal` module: two classes of conveniences over `Metal`."""

import io
import logging
import os
import pathlib
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import CompileError
from . import Metal as _metal
from . import _library_files, _runtime, objc
from .Metal import MTLBuffer, MTLCommandBuffer, MTLCommandQueue, MTLFunction, MTLSize

mtl: Any = _metal
log = logging.getLogger("pymetal")

_Object = TypeVar("_Object")
_Path = str | os.PathLike[str]


class PyMetal:
    """A device, a library, and the steps of a launch."""

    PixelFormatRGBA8UNorm = mtl.MTLPixelFormatRGBA8Unorm
    StorageModeManaged = mtl.MTLResourceStorageModeManaged

    lib: Any

    def __init__(self) -> None:
        self.dev: Any = None

    def lsdev(self) -> list[_metal.MTLDevice]:
        return _metal.MTLCopyAllDevices()

    def opendevice(self, name: str | None = None) -> None:
        devices = self.lsdev() if name else [_metal.MTLCreateSystemDefaultDevice()]
        names = [device.name() for device in devices]
        if name and name not in names:
            raise LookupError(f"no such device: {name} / {names}")
        self.dev = devices[names.index(name) if name else 0]

    def device2str(self, d: _metal.MTLDevice) -> list[str]:
        traits = {
            "low-power": d.isLowPower(),
            "removable": d.isRemovable(),
            "configured as headless": d.isHeadless(),
        }
        prefix = "MTLFeatureSet_"
        sets = {
            name.removeprefix(prefix): d.supportsFeatureSet_(getattr(mtl, name))
            for name in dir(mtl)
            if name.startswith(prefix)
        }
        return [
            f"{d.name()}:",
            *(f"\t• {name}: {'yes' if holds else 'no'}" for name, holds in traits.items()),
            f"\t• registry ID: {d.registryID()}",
            "",
            "\tFeature Sets:",
            *(
                f"\t• {name}: {'✅ supported' if holds else '❌ not supported'}"
                for name, holds in sets.items()
            ),
        ]

    def maxvalues(self) -> dict[str, Any]:
        return self._ask(r"max(.*[^_])")

    def configs(self) -> dict[str, Any]:
        return self._ask(r"(.*)Config")

    def logmethods(self, obj: object, pat: str | None = None) -> list[str]:
        names = [name for name in dir(obj) if (pat or "") in name]
        log.debug("%s has %s", type(obj).__name__, names)
        return names

    def setopt(self, vv: _Object, opts: Mapping[str, object]) -> _Object:
        """Sets properties, named as in their setters: `{"Label": "x"}` calls `setLabel_`."""
        for name, value in opts.items():
            if (setter := getattr(vv, f"set{name}_", None)) is None:
                log.error("%s has no selector set%s:", type(vv).__name__, name)
            else:
                setter(value)
        return vv

    def openlibrary(
        self,
        src: str | None = None,
        filename: _Path | io.TextIOBase | Sequence[_Path] | None = None,
        **kwargs: object,
    ) -> None:
        """Compiles text or files into `lib`. After a failure, which is logged, `lib` is None."""
        if isinstance(filename, io.IOBase):
            src = filename.read()
        elif isinstance(filename, str | os.PathLike):
            src = _read(filename)
        elif filename is not None:
            src = "\n".join(map(_read, filename))
        options = self.setopt(_metal.MTLCompileOptions(), kwargs)
        self._open(*self.dev.newLibraryWithSource_options_error_(src, options, None))

    def openlibrary_compiled(self, filename: _Path, **kwargs: object) -> None:
        self._open(*self.dev.newLibraryWithFile_error_(filename, None))

    def openlibrary_default(self, **kwargs: object) -> None:
        self._open(self.dev.newDefaultLibrary(), "a Python program has no default library")

    def compile(self, source: str, outfn: _Path) -> None:
        """Writes a file for `openlibrary_compiled`, or else prints the compiler's errors."""
        device = self.dev._native if self.dev else _runtime.default_device()
        try:
            device.compile(source)
        except CompileError as error:
            print(error, file=sys.stderr)
        else:
            pathlib.Path(outfn).write_bytes(_library_files.pack(source))

    def getfn(self, name: str) -> Any:
        return self.lib.newFunctionWithName_(name)

    def emptybuffer(self, size: int, label: str | None = None, opts: int = 0) -> MTLBuffer:
        return _labelled(self.dev.newBufferWithLength_options_(size, opts), label)

    def bytesbuffer(self, data: bytes, label: str | None = None, opts: int = 0) -> MTLBuffer:
        size = memoryview(data).nbytes
        return _labelled(self.dev.newBufferWithBytes_length_options_(data, size, opts), label)

    def numpybuffer(self, data: NDArray[Any], label: str | None = None, opts: int = 0) -> MTLBuffer:
        return self.bytesbuffer(data.tobytes(), label, opts)

    def intbuffer(self, i: ArrayLike) -> MTLBuffer:
        return self.numpybuffer(np.array(i, np.int32))

    def uintbuffer(self, i: ArrayLike) -> MTLBuffer:
        return self.numpybuffer(np.array(i, np.uint32))

    def floatbuffer(self, f: ArrayLike) -> MTLBuffer:
        return self.numpybuffer(np.array(f, np.float32))

    def emptytexture(self, size: object, label: str | None = None, opts: int = 0) -> None:
        """Makes nothing, as in the original."""

    def syncbuffer(self, buffer: MTLBuffer, start: int = 0, length: int | None = None) -> None:
        buffer.didModifyRange_((start, buffer.length() - start if length is None else length))

    def buf2byte(self, buf: MTLBuffer) -> memoryview:
        pointer: objc.varlist = buf.contents()
        return pointer.as_buffer(buf.length())

    def buf2numpy(self, buf: MTLBuffer, dtype: DTypeLike) -> NDArray[Any]:
        return np.frombuffer(self.buf2byte(buf), dtype)

    def copynumpy2buf(self, buf: MTLBuffer, data: NDArray[Any]) -> None:
        if not isinstance(data, np.ndarray):
            raise TypeError(f"src data is not a numpy array: {type(data)}")
        if data.nbytes != buf.length():
            raise ValueError(f"src data is wrong size: {data.nbytes} != {buf.length()}")
        self.buf2byte(buf)[:] = data.tobytes()

    def getqueue(self, **kwargs: object) -> MTLCommandQueue:
        queue: MTLCommandQueue = self.dev.newCommandQueue()
        return self.setopt(queue, kwargs)

    def getCommandBuffer(self, cqueue: MTLCommandQueue, **kwargs: object) -> MTLCommandBuffer:
        return self.setopt(cqueue.commandBuffer(), kwargs)

    def getmtlsize(self, arg: int | Mapping[str, int]) -> MTLSize:
        return MTLSize(**arg) if isinstance(arg, Mapping) else MTLSize(arg, 1, 1)

    def enqueue_compute(
        self,
        cbuffer: MTLCommandBuffer,
        func: MTLFunction,
        buffers: Sequence[MTLBuffer],
        threads: Sequence[int] | None = None,
        iters: int | None = None,
        label: str | None = None,
    ) -> None:
        """Encodes a 2-D grid of `threads`. Without it, there is one thread for each SIMD-group's
        width of `iters`, or of the bytes in the longest buffer."""
        if threads is not None:
            assert len(threads) >= 2, "threads needs a width and a height"
            grid = MTLSize(threads[0], threads[1], 1)
        else:
            if iters is None:
                iters = max((buffer.length() for buffer in buffers), default=0)
            width = self.dev._native.limits.execution_width
            grid = MTLSize(max(1, -(-iters // width)), 1, 1)
        self._dispatch(cbuffer, func, buffers, grid)

    def runThread(
        self,
        cbuffer: MTLCommandBuffer,
        func: MTLFunction,
        buffers: Sequence[MTLBuffer],
        threads: int | Mapping[str, int] | None = None,
        label: str | None = None,
    ) -> None:
        """Encodes a grid of a number of threads, or of a `width`, `height` and `depth`."""
        if threads is None:
            raise TypeError("runThread needs `threads`")
        self._dispatch(cbuffer, func, buffers, self.getmtlsize(threads))

    def runThread2d(self, w: int, h: int) -> None:
        raise TypeError("runThread2d is given no kernel, and never worked; use enqueue_compute")

    def enqueue_blit(
        self, cbuffer: MTLCommandBuffer, texture: Any = None, label: str | None = None
    ) -> None:
        encoder = cbuffer.blitCommandEncoder()
        if texture is not None:
            encoder.synchronizeResource_(texture)
        encoder.endEncoding()

    def enqueue_render(self, cbuffer: MTLCommandBuffer, buffers: Sequence[MTLBuffer]) -> None:
        log.error("pymetal cannot render")

    def start_process(self, cbuffer: MTLCommandBuffer) -> None:
        cbuffer.commit()

    def wait_process(self, cbuffer: MTLCommandBuffer) -> None:
        cbuffer.waitUntilCompleted()

    def _ask(self, pattern: str) -> dict[str, Any]:
        """The device's answers to the selectors that match, by the pattern's group."""
        matches = filter(None, (re.fullmatch(pattern, name) for name in dir(self.dev)))
        return {match[1]: getattr(self.dev, match[0])() for match in matches}

    def _open(self, library: object, problem: object) -> None:
        self.lib = library
        if library is None:
            log.error("cannot open the library: %s", problem)

    def _dispatch(
        self,
        commands: MTLCommandBuffer,
        function: MTLFunction,
        buffers: Sequence[MTLBuffer],
        grid: MTLSize,
    ) -> None:
        state, problem = self.dev.newComputePipelineStateWithFunction_error_(function, None)
        if state is None:
            raise RuntimeError(problem.localizedDescription())
        width = state.threadExecutionWidth()
        group = MTLSize(width, max(1, state.maxTotalThreadsPerThreadgroup() // width), 1)
        encoder = commands.computeCommandEncoder()
        encoder.setComputePipelineState_(state)
        for index, buffer in enumerate(buffers):
            encoder.setBuffer_offset_atIndex_(buffer, 0, index)
        encoder.dispatchThreads_threadsPerThreadgroup_((*grid,), (*group,))
        encoder.endEncoding()


class Metal:
    """One kernel: from source text, a `.metal` file, or a file that `PyMetal.compile` wrote."""

    def __init__(self, source: str, func_name: str | None = None) -> None:
        self.pm = PyMetal()
        self.pm.opendevice()
        is_text = "{" in source and not os.path.isfile(source)
        if is_text:
            self.pm.openlibrary(source)
        elif ".metallib" in source:
            self.pm.openlibrary_compiled(source)
        else:
            self.pm.openlibrary(filename=source)
        if self.pm.lib is None:
            raise RuntimeError("the library could not be opened; the reason was logged")
        self.fn = self.pm.getfn(func_name or _first_kernel(self.pm.lib))
        self.cqueue: Any = None
        self.cbuffer: Any = None
        self.buffer_list: Sequence[MTLBuffer] | None = None

    @staticmethod
    def rand(n: int, dtype: DTypeLike) -> NDArray[Any]:
        """Uniform numbers from 0 to 1."""
        return np.random.default_rng().random(n).astype(dtype)

    @staticmethod
    def file_replace(
        file_in: _Path, file_out: _Path, search_str: str, rpl_str: str
    ) -> tuple[_Path, str]:
        """Writes a copy with a text replaced. Returns its path and the first kernel's name."""
        text = _read(file_in)
        if (kernel := _KERNEL.search(text)) is None:
            raise ValueError(f"{file_in} has no kernel")
        pathlib.Path(file_out).write_text(text.replace(search_str, rpl_str), encoding="utf-8")
        return file_out, kernel[1]

    def buffer(self, data: Any) -> MTLBuffer | None:
        """A copy of NumPy data, an int or a float. Anything else gives None."""
        if isinstance(data, np.ndarray | np.generic):
            return self.pm.numpybuffer(np.asarray(data))
        if isinstance(data, int):
            return self.pm.intbuffer(data)
        return self.pm.floatbuffer(data) if isinstance(data, float) else None

    def float_buf(self, data: ArrayLike) -> MTLBuffer:
        return self.pm.floatbuffer(data)

    def int_buf(self, data: ArrayLike) -> MTLBuffer:
        return self.pm.intbuffer(data)

    def empty(self, size: int) -> MTLBuffer:
        return self.pm.emptybuffer(size)

    def empty_int(self, size: int) -> MTLBuffer:
        return self.empty(4 * size)

    empty_float = empty_int

    def set_buffers(
        self, buffers: Sequence[MTLBuffer] | None = None, threads: Sequence[int] | None = None
    ) -> None:
        """Encodes a launch, which `run` then starts."""
        self.cqueue = self.cqueue or self.pm.getqueue()
        self.cbuffer = self.pm.getCommandBuffer(self.cqueue)
        self.buffer_list = buffers
        self.pm.enqueue_compute(self.cbuffer, self.fn, buffers or (), threads)

    def run(self) -> None:
        self.pm.start_process(self.cbuffer)
        self.pm.wait_process(self.cbuffer)

    def get_buffer(self, buf: MTLBuffer, dtype: DTypeLike) -> NDArray[Any]:
        return self.pm.buf2numpy(buf, dtype)

    def copy_to_buffer(self, buf: MTLBuffer, data: NDArray[Any]) -> None:
        self.pm.copynumpy2buf(buf, data)


_KERNEL = re.compile(r"kernel(?:\]\])?\s+void\s+(\w+)")


def _first_kernel(library: _metal.MTLLibrary) -> str:
    names = library.functionNames()
    declared = _KERNEL.findall(library._native.source or "")
    for name in [*declared, *names]:
        if name in names:
            return str(name)
    raise ValueError("the source has no kernel")


def _read(path: _Path) -> str:
    return pathlib.Path(path).read_text(encoding="utf-8-sig", errors="replace")


def _labelled(buffer: MTLBuffer | None, label: str | None) -> MTLBuffer:
    if buffer is None:
        raise MemoryError("the device has no room for the buffer")
    buffer.setLabel_(label)
    return buffer
