"""`pymetallic`."""

import numpy as np
import pytest

from anymetal.compat import KernelWarning, pymetallic
from anymetal.compat.pymetallic import Buffer, Kernel, MetalError, helpers, kernels, metallic

from .helpers import MARKS, SOURCE, strays

pytestmark = MARKS


@pytest.fixture
def dev(served):
    return pymetallic.get_default_device()


def run(dev, source, name, grid, *arrays, group=None):
    """Returns the arrays as the kernel left them."""
    buffers = [dev.make_buffer_from_numpy(array) for array in arrays]
    Kernel(dev, source, name)(dev.command_queue, grid, group, zip(buffers, range(9), strict=False))
    return [b.to_numpy(a.dtype, a.shape) for a, b in zip(arrays, buffers, strict=True)]


def test_encoding_by_hand(dev, device):
    assert dev.name == pymetallic.Device.get_all_devices()[0].name == device.name
    words = Buffer.from_numpy(dev, np.arange(8, dtype=np.uint32), Buffer.STORAGE_MANAGED)
    held = words.to_numpy(np.uint32, (2, 4))
    commands = pymetallic.CommandQueue(dev).make_command_buffer()
    encoder = commands.compute_command_encoder()
    function = pymetallic.Library(dev, SOURCE).make_function("reverse")
    encoder.set_compute_pipeline_state(pymetallic.ComputePipelineState(dev, function))
    encoder.set_buffer(words, 16, 0)
    encoder.set_threadgroup_memory_length(16, 0)
    encoder.dispatch_threadgroups((1, 1, 1), (4.0, 1, 1))
    encoder.end_encoding()
    assert commands.get_status() == -1
    encoder.commit()
    encoder.wait_until_completed()
    assert commands.get_status() == 1 and held.tolist() == [[0, 1, 2, 3], [7, 6, 5, 4]]


def test_views(dev):
    record = np.array((1, 2.5), [("n", "u4"), ("x", "f4")])
    buffer = dev.make_buffer_from_numpy(record)
    assert buffer.size == 8 and buffer.to_numpy(record.dtype).tolist() == [(1, 2.5)]
    assert dev.read_scalar(buffer, np.float32, 1) == 2.5
    assert metallic.read_scalar(None, buffer, np.uint32) == 1
    with pytest.raises(AssertionError):
        dev.read_scalar(buffer, np.float32, 2)
    with pytest.raises(MetalError, match="has 3 elements, but buffer holds 2"):
        buffer.to_numpy(np.float32, (3,))
    with pytest.raises(MetalError, match="not a multiple"):
        buffer.to_numpy(np.complex128)
    with pytest.raises(MetalError, match="private"):
        dev.make_buffer(4, Buffer.STORAGE_PRIVATE).to_numpy(np.uint8)


def test_errors(dev):
    with pytest.raises(MetalError, match=r"(?s)Failed to compile Metal library.*oops"):
        dev.make_library("oops")
    with pytest.raises(MetalError, match="Function 'absent' not found in library"):
        dev.make_kernel(SOURCE, "absent")
    with pytest.raises(ValueError, match="Invalid storage_mode 3"):
        dev.make_buffer(4, 3)
    with pytest.raises(MetalError, match="Failed to create buffer"):
        dev.make_buffer(-1)
    with pytest.raises(MetalError, match="1024"):
        dev.make_kernel(SOURCE, "nothing")(dev.command_queue, (1, 1, 1), (64, 64, 1))


def test_kernels_are_cached_and_take_bytes(dev):
    source = SOURCE + f"// {dev._native}"
    first = Kernel(dev, source, "scale")
    before = metallic.kernel_cache.stats()
    assert Kernel(pymetallic.get_default_device(), source, "scale")._pso is first._pso
    assert sum(metallic.kernel_cache.stats().values()) == sum(before.values()) + 1
    assert Kernel(dev, source, "scale", constants={"a": 1})._pso is not first._pso
    values = dev.make_buffer_from_numpy(np.ones(300, np.float32))
    first(dev.command_queue, (300, 1, 1), buffers=[(values, 0)], bytes_args=[(np.float32(3), 1)])
    assert set(values.to_numpy(np.float32)) == {3}


@pytest.mark.parametrize("size", [12, 7])
def test_a_blit_to_private_storage_and_back(dev, size):
    commands, data = dev.command_buffer, np.arange(size, dtype=np.uint8)
    private, out = pymetallic.async_buffer_from_numpy(dev, data, commands), dev.make_buffer(16)
    blit = commands.make_blit_command_encoder()
    blit.copy_from_buffer(private, 0, out, 4, size)
    blit.end_encoding()
    commands.commit()
    commands.wait_until_completed()
    assert out.to_numpy(np.uint8).tolist() == [0] * 4 + [*data] + [0] * (12 - size)


def test_scalar_helpers_follow_unfinished_work(dev):
    commands = dev.command_buffer
    buffer = pymetallic.async_buffer_from_numpy(dev, np.float32([1, 2, 3]), commands, 0)
    commands.commit()
    pymetallic.scalar_add(dev, buffer, 0.5)
    pymetallic.scalar_multiply(dev, buffer, -2, count=2)
    pymetallic.scalar_multiply(dev, buffer, 9, count=0)
    assert buffer.to_numpy(np.float32).tolist() == [-3, -5, 3.5]
    metallic.fill_u32(dev, buffer, 0xDEADBEEF)
    metallic.fill_u32(dev, buffer, 1, 1)
    assert buffer.to_numpy(np.uint32).tolist() == [1, 0xDEADBEEF, 0xDEADBEEF]


@strays
def test_a_stray_write_warns_and_completes(dev):
    with pytest.warns(KernelWarning):
        [words] = run(dev, SOURCE, "increment", (5, 1, 1), np.zeros(2, np.uint32))
    assert words.tolist() == [1, 1]


def test_matrix_operations(dev):
    operations = helpers.MetalMatrixOperations(dev)
    a, b = np.arange(6).reshape(2, 3), np.arange(12.0).reshape(3, 4)
    assert np.array_equal(operations.matrix_multiply(a, b), a @ b)
    assert np.array_equal(operations.vector_operations(a.T, a.T, "multiply"), a.T**2)
    assert np.array_equal(operations.vector_scale(b, 0.5), b / 2)
    padded, weights = np.pad(b, 2, "edge"), np.outer(*[[1, 4, 6, 4, 1]] * 2) / 256
    blurred = sum(padded[y : y + 3, x : x + 4] * weights[y, x] for y, x in np.ndindex(5, 5))
    assert np.array_equal(operations.gaussian_blur_5x5(b), blurred)
    assert operations.reduce_sum_pipeline.function.name == "reduce_sum"
    with pytest.raises(ValueError, match=r"\(3, 4\) and \(2, 3\)"):
        operations.matrix_multiply(b, a)


def test_the_kernels_that_no_helper_runs(dev):
    values, u32 = np.arange(100, dtype=np.float32), np.uint32
    arguments = values, np.zeros(2, np.float32), u32([90])
    sums = run(dev, kernels.LINALG_KERNELS, "reduce_sum", (100, 1, 1), *arguments, group=(64, 1, 1))
    assert sums[1].tolist() == [values[:64].sum(), values[64:90].sum()]

    a, b = values[:6].reshape(2, 3), values[:12].reshape(3, 4)
    arguments = a, b, np.zeros((2, 4), np.float32), u32([2]), u32([4]), u32([3])
    product = run(dev, kernels.LINALG_KERNELS, "matrix_multiply", (4, 2, 1), *arguments)[2]
    assert np.array_equal(product, a @ b)

    point = np.zeros((5, 6, 2), np.float32)
    point[2, 2, 1] = 1
    arguments = point, point, u32([6]), u32([5]), u32([2])
    source = kernels.IMAGE_PROCESSING_KERNELS
    blur = run(dev, source, "gaussian_blur_5x5_buffer", (6, 5, 1), *arguments)[1]
    assert blur[..., 1].sum() == pytest.approx(1) and not blur[..., 0].any()
    with pytest.raises(FileNotFoundError):
        kernels.get_kernel_source("absent")


def test_small_simulations(dev):
    demo = helpers.MetallicDemo(quiet=True)
    assert demo.demo_cellular_automata(20, 12, steps=3, seed_probability=0.4).shape == (12, 20)
    dye = demo.demo_fluid_dynamics(24, 16, steps=2, dt=5)
    assert dye.shape == (16, 24) and not np.allclose(dye[2], dye[8], atol=0.05)


@pytest.mark.heavy
def test_the_other_demonstrations_check_themselves(dev, capsys):
    demos = helpers.MetallicDemo(quiet=True).get_demos()
    assert len(demos) == 10
    for name in demos.keys() - {"cellular_automata", "fluid_dynamics", "performance_benchmark"}:
        demos[name]()
    assert capsys.readouterr().out == ""
    pymetallic.run_simple_compute_example()
    assert dev.name in capsys.readouterr().out


def test_an_animation(tmp_path):
    Image = pytest.importorskip("PIL.Image", reason="writing a GIF needs Pillow")

    animation = helpers.AnimateIt("ramp", seconds=1, out_path=tmp_path, colorful=True)
    for frame in np.float32([[[0, 1]], [[1, 0]]]):
        animation.add_frame(frame)
    with Image.open(animation.save()) as picture:
        assert (picture.n_frames, picture.info["duration"]) == (2, 500)
        assert np.array(picture.convert("RGB")).tolist() == [[[76, 81, 191], [255, 0, 0]]]


def test_a_cached_kernel_follows_its_header(served, tmp_path):
    device = pymetallic.get_default_device()
    source = f'#include "{tmp_path / "v.h"}"\nkernel void k(device int* x) {{ x[0] = V; }}'
    out = pymetallic.Buffer(device, 4)
    for number in 1, 2:
        (tmp_path / "v.h").write_text(f"#define V {number}\n")
        pymetallic.Kernel(device, source, "k")(device.command_queue, (1, 1, 1), None, [(out, 0)])
        assert out.to_numpy(np.int32)[0] == number
