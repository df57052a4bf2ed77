"""The built-in operations, and the operators of Buffer, against NumPy."""

import itertools
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp

import anymetal as am
from anymetal import ops

ARITHMETIC = [
    (ops.add, operator.add, operator.iadd),
    (ops.subtract, operator.sub, operator.isub),
    (ops.multiply, operator.mul, operator.imul),
    (ops.divide, operator.truediv, operator.itruediv),
]


def random(shape, dtype=np.float32, seed=0):
    generator = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.asarray(generator.uniform(0.5, 2, shape) * generator.choice([-1, 1], shape), dtype)


def check(buffer, expected):
    assert isinstance(buffer, am.Buffer)
    assert_array_equal(buffer.numpy(), expected, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (1001,), (7, 41)])
@pytest.mark.parametrize(("function", "apply", "_"), ARITHMETIC)
def test_arithmetic_on_any_shape(device, function, apply, _, shape):
    a, b = random(shape), random(shape, seed=1)
    check(function(device.array(a), device.array(b)), apply(a, b))
    check(apply(device.array(a), device.array(b)), apply(a, b))


@pytest.mark.long
@pytest.mark.parametrize("dtype", ["int32", "uint8", "int16", "int64", "float16", am.bfloat16])
def test_arithmetic_in_other_types(device, dtype):
    a, b = random(300, dtype), random(300, dtype, seed=1)
    check(device.array(a) * device.array(b) - device.array(a) + -device.array(b), a * b - a + -b)


@pytest.mark.parametrize(("_", "apply", "in_place"), ARITHMETIC)
def test_numbers_on_either_side_and_in_place(device, _, apply, in_place):
    a = random(70)
    buffer = device.array(a)
    for number in (3, 2.5, np.float32(1.5)):
        check(apply(buffer, number), apply(a, number))
        check(apply(number, buffer), apply(number, a))
    view = buffer.numpy()
    assert in_place(buffer, 3) is buffer
    assert in_place(buffer, device.array(a)) is buffer
    assert_array_equal(view, apply(apply(a, 3), a))


def test_special_values_survive(device):
    quotient = device.array([1.0, -1.0, 0.0, np.inf]) / 0
    check(quotient, np.float32([np.inf, -np.inf, np.nan, np.inf]))
    assert np.signbit((-device.array([0.0])).numpy()[0])
    assert ops.sum(device.array([np.inf] + [1.0] * 99)) == np.inf


@pytest.mark.parametrize(("name", "ulps"), [("sqrt", 0), ("sin", 4), ("cos", 4), ("tan", 6)])
def test_functions(device, name, ulps):
    a = np.geomspace(1e-3, 1e5, 333, dtype=np.float32)
    expected = getattr(np, name)(a.astype(np.float64)).astype(np.float32)
    assert_array_max_ulp(getattr(ops, name)(device.array(a)).numpy(), expected, ulps)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *itertools.permutations(["float32", "int32"]),
        *itertools.permutations(["float16", am.bfloat16]),
        *itertools.permutations(["bool", "float32"]),
        ("int64", am.bfloat16),
        ("uint8", "float16"),
        ("int32", "int8"),
        ("int8", "uint64"),
    ],
)
def test_casts(device, source, target):
    a = np.float32([[0, 0.25, 1], [2.75, 100, 127]]).astype(source)
    a = a if source in ("bool", "uint8") else a * np.array([[1], [-1]]).astype(source)
    check(device.array(a).astype(target), a.astype(target))


def test_a_cast_clamps_floats_and_wraps_integers(device):
    check(ops.cast(device.array([1e20, -1e20]), np.int32), np.int32([2**31 - 1, -(2**31)]))
    check(ops.cast(device.array([257, -1]), np.uint8), np.uint8([1, 255]))


def test_a_cast_to_the_same_type_copies_bits(device):
    bits = np.uint32([1, 0x7F800001, 0x80000000])
    check(device.array(bits.view(np.float32)).astype(np.float32).view(np.uint32), bits)


@pytest.mark.parametrize(("dtype", "number"), [("float32", -2.5), ("int8", -7), ("bool", True)])
def test_fill_touches_only_its_slice(device, dtype, number):
    buffer, expected = device.zeros(300, dtype), np.zeros(300, dtype)
    ops.fill(buffer[1:298], number)
    ops.fill(buffer[:0], number)
    expected[1:298] = number
    check(buffer, expected)


@pytest.mark.parametrize("length", [0, 1, 31, 32, 129, 4096, 4097, 9001])
def test_sums(device, length):
    integers, floats = random(length, np.int32), random(length)
    assert ops.sum(device.array(integers)) == integers.sum(dtype=np.int64)
    assert ops.sum(device.array(floats)) == pytest.approx(floats.sum(dtype=np.float64), abs=1e-4)


def test_sums_widen(device):
    assert ops.sum(device.array(np.full(100, 2**32 - 1, np.uint32))) == 100 * (2**32 - 1)
    assert ops.sum(device.array(np.full(100, 60000, np.float16))) == 6e6
    assert ops.sum(device.array(np.arange(1000) % 2 == 0)) == 500


@pytest.mark.heavy
def test_long_sums_stay_accurate(device):
    tenths = device.empty(20_000_001)
    ops.fill(tenths, 0.1)
    assert ops.sum(tenths) == pytest.approx(2_000_000.1, rel=1e-6)
    assert (tenths @ tenths).numpy() == pytest.approx(200_000.01, rel=1e-6)


@pytest.mark.heavy
def test_an_array_too_long_for_one_launch(device):
    buffer = device.zeros(2**27 + 5, np.uint8)
    ops.fill(buffer[-3:], 4)
    buffer += 1
    assert ops.sum(buffer) == len(buffer) + 12
    assert buffer[-7:].numpy().tolist() == [1, 1, 1, 1, 5, 5, 5]


PRODUCTS = [
    ((1, 1), (1, 1)),
    ((3, 4), (4, 5)),
    ((9, 17), (17, 131)),
    ((8, 3), (3, 64)),
    ((131, 36), (36, 68)),
    ((2, 300), (300, 2)),
    ((301, 3), (3,)),
    ((5, 200), (200, 1)),
    ((2, 4100), (4100,)),
    ((7,), (7, 40)),
    ((50,), (50,)),
    ((0, 3), (3, 2)),
    ((3, 0), (0, 2)),
    ((3, 2), (2, 0)),
    ((0,), (0,)),
]


@pytest.mark.parametrize(("left", "right"), PRODUCTS)
def test_products(device, left, right):
    a, b = random(left, np.int32), random(right, np.int32, seed=1)
    out = device.array(np.ones_like(a @ b))
    assert ops.matmul(device.array(a), device.array(b), out=out) is out
    check(out, a @ b)
    a, b = random(left), random(right, seed=1)
    expected = a.astype(np.float64) @ b
    assert_allclose((device.array(a) @ device.array(b)).numpy(), expected, rtol=1e-5, atol=3e-5)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(70_001, 100, 1), (30, 100_001, 1), (257, 300, 259), (384, 512, 128), (3, 10**6, 2)],
)
def test_large_products(device, rows, depth, columns):
    a, b = abs(random((rows, depth))), abs(random((depth, columns), seed=1))
    product = device.array(a) @ device.array(b)
    assert_allclose(product.numpy(), a.astype(np.float64) @ b, rtol=1e-5)


@pytest.mark.long
@pytest.mark.parametrize("dtype", ["float16", "int64"])
@pytest.mark.parametrize("right", [(40,), (40, 3)])
def test_products_in_other_types(device, dtype, right):
    a, b = (random(shape, np.int8) // 32 for shape in [(5, 40), right])
    a, b = a.astype(dtype), b.astype(dtype)
    check(device.array(a) @ device.array(b), a @ b)


def test_the_output_may_overlap_an_operand(device):
    a = random(3000)
    buffer = device.array(a)
    ops.add(buffer[:-1], 1, out=buffer[1:])
    check(buffer[1:], a[:-1] + 1)

    a = random((70, 70), np.int32)
    buffer = same = device.array(a)
    buffer @= buffer
    check(same, a @ a)


def test_private_buffers(device):
    private = device.array([1.0, 2.0], storage="private")
    private *= 2
    check(private + 1, np.float32([3, 5]))
    assert ops.sum(private) == 6


def test_numpy_arrays_keep_their_own_operators(device):
    buffer, array = device.array([1.0, 2.0]), np.float32([3, 4])
    for result in (buffer + array, array + buffer):
        assert type(result) is np.ndarray
        assert result.tolist() == [4, 6]
    with pytest.raises(am.ArgumentError, match="Buffer or a number, not a .*ndarray"):
        buffer += array
    with pytest.raises(TypeError):
        buffer + "1"


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda z: z((2, 3)) + z((3, 2)), r"add arrays of shapes \(2, 3\) and \(3, 2\)"),
        (lambda z: z(4) * z(1), r"shapes \(4,\) and \(1,\)"),
        (lambda z: z((2, 3)) @ z((4, 5)), r"shapes \(2, 3\) and \(4, 5\)"),
        (lambda z: z((2, 2, 2)) @ z(2), r"one or two axes, not shapes \(2, 2, 2\) and \(2,\)"),
        (lambda z: z(2) @ z(()), r"one or two axes"),
        (lambda z: ops.sqrt(z(2), out=z(3)), r"shape \(2,\), but .* shape \(3,\)"),
        (lambda z: ops.add(z(2), 1, out=z(2, "int32")), "float32 .* but the output is int32"),
        (lambda z: z(2) - z(2, "int32"), "float32 and int32"),
        (lambda z: z(2) @ z(2, "int32"), "float32 and int32"),
        (lambda z: z(2, "int32") / 2, "floating-point arrays, not int32"),
        (lambda z: ops.sin(z(2, "int32")), "floating-point arrays, not int32"),
        (lambda z: z(2, "int32") * 0.5, "int32: .*0.5"),
        (lambda z: ops.fill(z(0, "uint8"), 256), "uint8: .*256"),
        (lambda z: ops.fill(z(2), [1, 2]), "takes a number"),
        (lambda z: z(2, "bool") + z(2, "bool"), "bool"),
        (lambda z: z(2, "float64") + 1, "not float64"),
        (lambda z: z(2).astype("float64"), "cast to float64"),
        (lambda z: z(2).astype("no such type"), "cannot cast"),
        (lambda z: ops.add(1, 2), "two numbers"),
        (lambda z: ops.sum(np.zeros(2)), "Buffer"),
    ],
)
def test_misuse_is_explained(device, misuse, message):
    with pytest.raises(am.ArgumentError, match=message):
        misuse(device.zeros)


def test_operands_share_a_device(device, other_device):
    with pytest.raises(am.ArgumentError, match="another device"):
        device.zeros(2) + other_device.zeros(2)
    with pytest.raises(am.ArgumentError, match="another device"):
        ops.sqrt(device.zeros(2), out=other_device.zeros(2))
