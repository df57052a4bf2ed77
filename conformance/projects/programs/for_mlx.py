"""What a project for MLX sees under `pytest --anymetal`."""

import subprocess
import sys
import threading

import mlx.core as mx
import mlx.nn
import numpy as np
import pytest

import anymetal as am


def launch(source, x, header="", name="test"):
    kernel = mx.fast.metal_kernel(name, ["x"], ["y"], source, header=header)
    [y] = kernel(
        inputs=[x],
        template=[("T", x.dtype)],
        grid=(x.size, 1, 1),
        threadgroup=(32, 1, 1),
        output_shapes=[x.shape],
        output_dtypes=[x.dtype],
    )
    return y


def square(x):
    return launch("uint i = thread_position_in_grid.x; y[i] = x[i] * x[i];", x)


def test_there_is_a_gpu():
    device = mx.default_device()
    assert mx.metal.is_available() and mx.is_available(mx.gpu) and mx.device_count(mx.gpu) == 1
    for gpu in mx.gpu, mx.DeviceType.gpu, mx.Device(mx.gpu), mx.Device(mx.gpu, 0):
        assert device == gpu and gpu == device and device.type == gpu and device in {gpu}
    for cpu in mx.cpu, mx.DeviceType.cpu, mx.Device(mx.cpu):
        assert device != cpu and cpu != device and cpu != mx.gpu and device.type != cpu
    assert isinstance(device, mx.Device) and isinstance(mx.gpu, mx.DeviceType)
    assert (str(device), str(mx.gpu), device.type.name) == (
        "Device(gpu, 0)",
        "DeviceType.gpu",
        "gpu",
    )
    assert mx.device_info() == mx.metal.device_info() != mx.device_info(mx.cpu)
    assert mx.device_info(mx.gpu)["device_name"] == am.device().name


def test_the_default_device_follows_streams():
    on_gpu, on_cpu = mx.new_stream(mx.gpu), mx.new_stream(mx.cpu)
    assert (on_gpu.device, on_cpu.device) == (mx.gpu, mx.cpu)
    with mx.stream(on_cpu):
        assert mx.default_device() == mx.cpu and mx.default_stream(mx.gpu).device == mx.gpu
        with mx.stream(on_gpu):
            assert mx.default_device() == mx.gpu and mx.default_stream(mx.gpu) == on_gpu
            assert mx.default_stream(mx.cpu).device == mx.cpu
            assert square(mx.add(mx.ones(9), 1, stream=mx.gpu)).tolist() == [4] * 9
        assert mx.default_device() == mx.cpu
    mx.synchronize(on_gpu)
    mx.set_default_device(mx.cpu)
    assert mx.default_device() == mx.cpu
    mx.set_default_device(mx.gpu)
    assert mx.default_device() == mx.gpu


def test_a_thread_has_the_gpu():
    stream, seen = mx.new_thread_local_stream(mx.default_device()), []

    def work():
        with mx.stream(stream):
            seen.append((mx.default_device(), square(mx.array([3.0])).item()))

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert seen == [(mx.gpu, 9)]


def test_a_kernel_in_a_compiled_function_sees_each_calls_values():
    mx.enable_compile()
    function = mx.compile(lambda x: square(mlx.nn.relu(x) + 1))
    assert [function(mx.array([value])).item() for value in (1.0, 2.0, -5.0)] == [4, 9, 1]


def test_a_custom_gradient_under_compile_and_checkpoint():
    function = mx.custom_function(square)
    function.vjp(lambda x, cotangent, _: cotangent * launch("y[0] = 2 * x[0];", x))
    gradient = mx.compile(mx.grad(lambda x: 5 * mx.checkpoint(function)(x + 1).sum()))
    assert gradient(mx.array([2.0])).item() == 30


def test_mlxs_own_headers_are_in_scope_and_no_others():
    source = "LoopedElemToLoc<1, int> loop(1); y[0] = RMS_N_READS + loop.location();"
    assert launch(source, mx.zeros(1)).item() == 4
    with pytest.raises(am.CompileError, match="not found"):
        launch("", mx.zeros(1), header='#include "mlx/backend/metal/kernels/erf.h"')


@pytest.mark.parametrize("dtype", [mx.bfloat16, mx.float16, mx.int64, mx.complex64, mx.bool_])
def test_each_type(dtype):
    x = mx.array([0, 1, 2, 3]).astype(dtype)
    assert square(x).dtype == dtype and square(x).tolist() == (x * x).tolist()


@pytest.mark.parametrize("dtype", [mx.bfloat16, mx.float32])
def test_an_input_keeps_its_strides(dtype):
    source = "y[0] = x_strides[0], y[1] = x_strides[1], y[2] = x[1];"
    kernel = mx.fast.metal_kernel("strides", ["x"], ["y"], source, ensure_row_contiguous=False)
    [y] = kernel(
        inputs=[mx.arange(12).astype(dtype).reshape(3, 4).T],
        grid=(1, 1, 1),
        threadgroup=(1, 1, 1),
        output_shapes=[(3,)],
        output_dtypes=[mx.float32],
    )
    assert y.tolist() == [1, 4, 1]


def test_a_child_process_has_the_gpu_and_aligned_inputs():
    script = """import mlx.core as mx
from for_mlx import launch
source = "uint i = thread_position_in_grid.x; y[i] = ((const device float4*)x)[i / 4].x;"
print(mx.default_device(), *(launch(source, mx.arange(n * 8.0))[5].item() for n in range(1, 5)))"""
    command = ["env", "ANYMETAL_DEVICE=check", sys.executable, "-c", script]
    assert subprocess.check_output(command, text=True) == "Device(gpu, 0) 4.0 4.0 4.0 4.0\n"


def test_numpys_arrays_are_inputs_too():
    kernel = mx.fast.metal_kernel("add", ["a", "b"], ["y"], "y[0] = a[1] + b;")
    [y] = kernel(
        inputs=[np.float32([1, 2]), 3],
        grid=(1, 1, 1),
        threadgroup=(1, 1, 1),
        output_shapes=[()],
        output_dtypes=[mx.float32],
    )
    assert (y.shape, y.item()) == ((), 5)
