"""Arrays of other libraries go into kernels in place, and buffers go out to them."""

import contextlib
import ctypes
import gc
import sys
import types

import ml_dtypes
import numpy as np
import pytest

import anymetal as am
from anymetal import _native

from .helpers import build

SLOW = """
kernel void count(device float* x, constant uint& times, uint i [[thread_position_in_grid]]) {
    for (uint step = 0; step < times; ++step) ((device volatile float*)x)[i] += 1;
}
"""
NEXT_BYTE = "kernel void k(device uchar* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }"


class Foreign:
    """An array that speaks DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnMetal:
    """Like an array of MLX's on a Mac, it gives the host's address only when asked for that."""

    def __init__(self, array, is_shared=True):
        self.array, self.is_shared = array, is_shared

    def __dlpack_device__(self):
        return 8, 0

    def __dlpack__(self, *, dl_device=None, **_):
        capsule = self.array.__dlpack__()
        if dl_device != (1, 0) or not self.is_shared:
            _native._relabel_tensor(capsule, (8, 0), None)
        return capsule


class CudaInterface:
    """An array that speaks the CUDA array interface and nothing else."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy", reason="CuPy is not installed")


def test_a_strided_array_is_changed_in_place(device):
    x = np.arange(6, dtype=np.float32)
    build(device).scale(Foreign(x[::2]), 10, threads=3)
    assert x.tolist() == [0, 1, 20, 3, 40, 5]


def test_a_foreign_array_is_checked_like_any_other(device):
    with pytest.raises(am.ArgumentError, match="int32"):
        build(device).scale(Foreign(np.zeros(4, np.int32)), 2, threads=4)
    frozen = np.ones(4, np.float32)
    frozen.flags.writeable = False
    with pytest.raises(am.ArgumentError, match="read-only|readonly"):
        build(device).scale(Foreign(frozen), 2, threads=4)


def test_an_array_on_metal_is_used_where_the_host_reaches_it(device):
    x = np.ones(4, np.float32)
    build(device).scale(OnMetal(x), 2, threads=4)
    assert x.tolist() == [2] * 4
    with pytest.raises(am.ArgumentError, match="DLPack's type 8"):
        build(device).scale(OnMetal(x, is_shared=False), 2, threads=4)


def test_the_buffer_protocol_serves_where_dlpack_does_not(device):
    class Both(ctypes.c_float * 2):
        __dlpack_device__ = OnMetal.__dlpack_device__

        def __dlpack__(self, **_):
            raise BufferError("not to the host")

    x = Both(1, 2)
    build(device).scale(x, 2, threads=2)
    assert list(x) == [2, 4]


def test_a_tensors_gpu_is_current_while_it_is_exported(device, monkeypatch):
    current = ["cuda:0"]

    class Tensor:
        array, is_cuda, device = np.ones(2, np.float32), True, "cuda:1"
        __dlpack_device__ = array.__dlpack_device__

        def __dlpack__(self, **_):
            if current[-1] != self.device:
                raise BufferError("another GPU is current")
            return self.array.__dlpack__()

    @contextlib.contextmanager
    def switch(gpu):
        current.append(gpu)
        yield
        current.pop()

    cuda = types.SimpleNamespace(device=switch)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=Tensor, cuda=cuda))
    build(device).scale(Tensor(), 2, threads=2)
    assert (Tensor.array.tolist(), current) == ([2, 2], ["cuda:0"])


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu"])
def test_float8_goes_out_and_comes_in_as_bytes_only(device, name):
    values = np.array([1, 4], getattr(ml_dtypes, name))
    buffer = device.array(values)
    build(device, NEXT_BYTE).k(Foreign(buffer), threads=2)
    assert (buffer.numpy().view(np.uint8) == values.view(np.uint8) + 1).all()
    with pytest.raises(am.ArgumentError, match=name):
        build(device).scale(Foreign(buffer), 2, threads=1)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "float4_e2m1fn_x2", "complex32"])
def test_pytorchs_other_types_are_bytes(device, torch, name):
    if not hasattr(torch, name):
        pytest.skip(f"this PyTorch has no {name}")
    raw = torch.zeros(8, dtype=torch.uint8, device=device.id if "cuda" in device.id else "cpu")
    build(device, NEXT_BYTE).k(raw.view(getattr(torch, name)), threads=8)
    assert raw.tolist() == [1] * 8


@pytest.mark.only_on("cuda")
def test_the_cuda_interface_is_located_and_its_stream_awaited(device, torch):
    stream = torch.cuda.Stream(device.id)
    with torch.cuda.stream(stream):
        x = torch.zeros(4, device=device.id)
        torch.cuda._sleep(200_000_000)
        x += 1
    buffer = device.wrap(CudaInterface(x, stream=stream.cuda_stream))
    assert stream.query() and (buffer.device, buffer.address) == (device, x.data_ptr())
    for default_stream in None, 1, 2:
        build(device).scale(CudaInterface(x, stream=default_stream), 2, threads=4)
    assert x.tolist() == [8] * 4


@pytest.mark.only_on("cuda")
def test_a_wrong_cuda_interface_is_refused(device):
    buffer, host = device.zeros(4), np.zeros(4, np.float32)
    with pytest.raises(am.ArgumentError, match="stream is 0"):
        build(device).scale(CudaInterface(buffer, stream=0), 2, threads=4)
    with pytest.raises(am.ArgumentError, match="no GPU has memory"):
        build(device).scale(CudaInterface(buffer, data=(host.ctypes.data, False)), 2, threads=4)


@pytest.mark.only_on("cuda")
def test_two_imports_of_a_gpus_memory_are_ordered(device):
    buffer = device.zeros(1)
    for _ in range(20):
        build(device, SLOW).count.submit(CudaInterface(buffer), 10_000, threads=1)
    assert buffer.numpy()[0] == 200_000


@pytest.mark.not_on("cuda")  # NumPy takes only host memory.
def test_an_exported_buffer_shares_its_memory_and_keeps_it(device):
    buffer = device.array([[1.0, 2.0], [3.0, 4.0]])
    exported = np.from_dlpack(buffer)
    build(device).scale(buffer, 2, threads=4)
    assert not hasattr(buffer, "__cuda_array_interface__")
    del buffer
    gc.collect()
    assert exported.tolist() == [[2, 4], [6, 8]]


def test_bfloat_goes_to_and_from_pytorch(device, torch):
    source = "kernel void k(device bfloat* x, uint i [[thread_position_in_grid]]) { x[i] *= 2; }"
    buffer = device.array(np.array([1.5, -3], am.bfloat16))
    tensor = torch.from_dlpack(buffer)
    build(device, source).k(tensor, threads=2)
    assert (tensor.dtype, tensor.tolist()) == (torch.bfloat16, [3, -6])
    assert buffer.numpy().tolist() == [3, -6]


@pytest.mark.only_on("cuda")
def test_a_tensor_is_ordered_against_its_stream(device, torch):
    count = build(device, SLOW).count
    count.prepare()
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1024, device="cuda")
        assert device.wrap(x).address == x.data_ptr()
        torch.cuda._sleep(200_000_000)
        x += 1
        count(x, 100_000, threads=1024)
        x *= 2
        assert x.unique().tolist() == [200_002]


@pytest.mark.only_on("cuda")
def test_a_cupy_array_is_ordered_against_its_stream(device, cupy):
    count = build(device, SLOW).count
    count.prepare()
    late = cupy.ElementwiseKernel(
        "", "float32 x", "for (long long t = clock64(); clock64() - t < 200000000;) {} x = 1"
    )
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros(1024, cupy.float32)
        assert device.wrap(x).address == x.data.ptr
        late(x)
        count(x, 100_000, threads=1024)
        x *= 2
        assert set(x.tolist()) == {200_002}


@pytest.mark.only_on("cuda")
def test_a_buffer_is_lent_to_cupy_in_place(device, cupy):
    buffer = device.array([1.0, 2.0])
    for convert in cupy.asarray, cupy.from_dlpack:
        lent = convert(buffer)
        assert lent.data.ptr == buffer.address
        lent += 1
        build(device).scale(buffer, 2, threads=2)
    assert lent.tolist() == buffer.numpy().tolist() == [10, 14]


@pytest.mark.only_on("cuda")
def test_what_cannot_be_shared_on_a_gpu_is_refused(device, cupy):
    with pytest.raises(am.ArgumentError, match="contiguous"):
        build(device).scale(cupy.ones(8, cupy.float32)[::2], 2, threads=4)
    buffer = device.zeros(4)
    view = buffer.numpy()
    with pytest.raises(am.ArgumentError, match="view"):
        buffer.__dlpack__()
    assert view.tolist() == [0] * 4
