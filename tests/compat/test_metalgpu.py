"""`metalgpu`."""

import ctypes
import operator

import numpy as np
import pytest

from anymetal.compat import KernelWarning, metalgpu

from .helpers import MARKS, SOURCE, strays

pytestmark = MARKS


@pytest.fixture
def interface(served):
    interface = metalgpu.Interface()
    interface.load_shader_from_string(SOURCE)
    return interface


def test_a_new_interface_can_run(served):
    interface = metalgpu.Interface()
    interface.run_function(1, [])
    assert (interface.current_function, interface.shader_from_path) == ("emptyFunc", False)
    assert interface.threadExecutionWidth() == 32


def test_contents_are_live(interface):
    words = interface.create_buffer(3, "uint")
    held = words.contents
    held[0] = 5
    words.contents += 1
    interface.run_function(np.int64(2), [words], "increment")
    assert held.tolist() == words.contents.tolist() == [7, 2, 1]


def test_a_file_and_a_skipped_slot(interface, tmp_path):
    path = tmp_path / "é k.metal"
    path.write_text("kernel void put(device int* x [[buffer(1)]]) { x[0] = 7; }\r\n", "utf-8-sig")
    interface.load_shader(str(path))
    out = interface.create_buffer(1, ctypes.c_int)
    interface.run_function(1, [None, out], "put")
    assert out.contents.tolist() == [7]
    assert (interface.loaded_shader, interface.shader_from_path) == (str(path), True)


@pytest.mark.parametrize(
    ("grid", "group"),
    [((5, 1, 1), (1024, 1, 1)), ((5, 3, 1), (32, 32, 1)), ((5, 3, 2), (32, 5, 6))],
)
def test_the_grid_is_exact_and_groups_are_the_originals(interface, grid, group):
    out = interface.create_buffer(6, np.uint32)
    interface.run_function(metalgpu.MetalSize(*grid), [out], "sizes")
    assert out.contents.tolist() == [*grid, *group]


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("int64", "int32"),
        ("float64", "float32"),
        ("float16", "int16"),
        ("int8", "bool"),
        (">u4", "uint32"),
        *((name, name) for name in ("int16", "uint16", "int32", "uint64", "bool")),
    ],
)
def test_arrays_are_flattened_and_narrowed(interface, given, stored):
    buffer = interface.array_to_buffer(np.array([[1, 1], [0, 0]], given).T)
    assert buffer.bufType == buffer.contents.dtype == stored
    assert buffer.contents.tolist() == [1, 0, 1, 0]


def test_types_by_name(interface):
    names = "long", np.int64, "short", "half", "unsigned long", ctypes.c_uint16, np.dtype("int64")
    dtypes = [interface.create_buffer(1, name).contents.dtype for name in names]
    assert dtypes == ["int64", "int64", "int16", "int16", "uint64", "uint16", "int32"]
    for name in ("double", np.uint8, [], np.dtype("c8")):
        with pytest.raises(TypeError, match="Unsupported data type"):
            interface.create_buffer(1, name)
    with pytest.raises(AssertionError, match="greater than 0"):
        interface.array_to_buffer([])
    with pytest.warns(RuntimeWarning, match="int64 as int32"):
        interface.array_to_buffer([1 << 40])


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
@pytest.mark.parametrize("name", ["int", "float", "short", "long", "ushort", "bool"])
def test_arithmetic(interface, operation, name):
    a, b = interface.create_buffer(3, name), interface.create_buffer(3, name)
    a.contents[:], b.contents[:] = [300, 0, 7], [20, 5, 7]
    expected = operation(a.contents.astype(int), b.contents.astype(int)).astype(a.bufType)
    result = operation(a, b)
    assert result.bufType == a.bufType and np.array_equal(result.contents, expected)


def test_halves_are_shown_as_bits(interface):
    halves = interface.array_to_buffer([1.5, 3]).astype("half")
    assert (halves * halves).contents.view(np.float16).tolist() == [2.25, 9]
    assert halves.astype("short").contents.tolist() == [1, 3]


def test_operands_must_match(interface):
    a = interface.array_to_buffer([1, 2])
    with pytest.raises(AssertionError, match="same content size"):
        a + interface.array_to_buffer([1])
    with pytest.raises(AssertionError, match="same data type"):
        a * a.astype("float")
    with pytest.raises(TypeError, match="must be float"):
        metalgpu.sin(a)


@pytest.mark.parametrize("name", ["sqrt", "sin", "cos", "tan"])
def test_functions_leave_the_kernel_set(interface, name):
    interface.set_function("scale")
    values = np.linspace(0, 100, 50, dtype=np.float32)
    result = getattr(metalgpu, name)(interface.array_to_buffer(values))
    interface.run_function(50, [result, interface.array_to_buffer([2.0])])
    np.testing.assert_allclose(result.contents, 2 * getattr(np, name)(values), rtol=1e-5)


def test_the_root_of_integers(interface):
    assert metalgpu.sqrt(interface.array_to_buffer([16, 24])).contents.tolist() == [4, 4]


def test_operators_follow_unfinished_launches(interface):
    words = interface.create_buffer(1000, "uint")
    for _ in range(20):
        interface.run_function(1000, [words], "increment", wait_for_completion=False)
    assert set((words + words).contents) == {40}


def test_release(interface):
    buffer = interface.array_to_buffer([1, 2])
    held = buffer.contents
    interface.release_buffer(buffer.bufNum)
    buffer.release()
    assert held.tolist() == [1, 2] and buffer.contents.size == 0
    with pytest.raises(ValueError, match="was released"):
        interface.run_function(1, [buffer], "increment")
    with pytest.raises(Exception, match="Unsupported buffer type"):
        interface.run_function(1, [held])


def test_failures_are_printed_until_a_launch(interface, capsys, tmp_path):
    interface.set_function("absent")
    assert "absent" in capsys.readouterr().out and interface.maxThreadsPerGroup() == -1
    interface.load_shader(tmp_path / "absent.metal")
    assert "absent.metal" in capsys.readouterr().out
    interface.load_shader_from_string("oops")
    assert "oops" in capsys.readouterr().out
    with pytest.raises(RuntimeError, match="`increment` could not be set"):
        interface.run_function(1, [], "increment")


@strays
def test_a_stray_write_warns(interface):
    words = interface.create_buffer(2, "uint")
    with pytest.warns(KernelWarning):
        interface.run_function(9, [words], "increment")
    assert (words + words).contents.tolist() == [2, 2]
