"""risc0's arithmetic modulo a prime and its hashes, compared exactly with Python's integers."""

import hashlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

P = 15 * 2**27 + 1
MONTGOMERY = 2**32
GENERATOR = 31


def encode(numbers):
    return (np.asarray(numbers, object) * MONTGOMERY % P).astype("<u4").reshape(-1).view("B")


def assert_holds(data, expected):
    assert_array_equal(data.view("<u4"), encode(expected).view("<u4"))


def word(number):
    return np.array([number], np.uint32)


def words(*numbers):
    return map(word, numbers)


def reversed_bits(bits):
    return [int(f"{index:0{bits}b}"[::-1], 2) for index in range(1 << bits)]


def times(a, b):
    """Multiplies in the extension field, where x**4 is -11."""
    product = np.append(np.convolve(a, b), 0)
    return (product[:4] - 11 * product[4:]) % P


def powers(x, count):
    result = [np.array([1, 0, 0, 0], object)]
    while len(result) < count:
        result.append(times(result[-1], x))
    return np.array(result)


@pytest.fixture
def elements(rng):
    return lambda *shape: rng.integers(0, P, shape).astype(object)


def roots_of_unity(sign):
    return [pow(GENERATOR, sign * ((P - 1) >> bits), P) for bits in range(8)]


def transform(rows, root):
    size = rows.shape[-1]
    matrix = [[pow(root, i * j, P) for i in range(size)] for j in range(size)]
    return rows @ np.array(matrix, object)


def ntt_step(risc0, name, data, roots, step):
    risc0(
        "ntt", f"multi_ntt_{name}_step", data, encode(roots), *words(7, step, 3),
        groups=(1, 2, 1), group_size=(1 if step < 4 else 8, 2, 2),
    )  # fmt: skip


def test_forward_transform(risc0, elements):
    x, roots = elements(3, 128), roots_of_unity(1)
    data = encode(x)
    risc0("ntt", "multi_bit_reverse", data, word(7), threads=x.size)
    for step in range(1, 8):
        ntt_step(risc0, "fwd", data, roots, step)
    assert_holds(data, transform(x, roots[7]))


def test_inverse_transform(risc0, elements):
    x, roots = elements(3, 128), roots_of_unity(-1)
    data = encode(x)
    for step in range(7, 0, -1):
        ntt_step(risc0, "rev", data, roots, step)
    risc0("eltwise", "eltwise_mul_factor_fp", data, encode([pow(128, -1, P)]), threads=x.size)
    assert_holds(data, transform(x, roots[7])[:, reversed_bits(7)] * pow(128, -1, P))


def test_polynomial_evaluation(risc0, elements):
    coefficients, places, out = elements(3, 600), elements(2, 4), encode([0] * 8)
    which = np.array([2, 0], np.uint32)
    risc0(
        "ntt", "multi_poly_eval", out, encode(coefficients), which, encode(places), word(600),
        groups=2, group_size=256,
    )  # fmt: skip
    assert_holds(
        out, [coefficients[i] @ powers(x, 600) for i, x in zip(which, places, strict=True)]
    )


def test_expansion(risc0, elements):
    x, out = elements(3, 16), encode([0] * 192)
    risc0("ntt", "batch_expand", out, encode(x), *words(3, 64, 16, 2), threads=64)
    assert_holds(out, x.repeat(4, 1))


def test_shift(risc0, elements):
    x = elements(2, 64)
    data = encode(x)
    risc0("zk", "zk_shift", data, word(6), threads=x.size)
    assert_holds(data, x * np.array([3**index for index in reversed_bits(6)], object))


def test_folding(risc0, elements):
    x, mix, out = elements(4, 16, 40), elements(4), encode([0] * 160)
    risc0("fri", "fri_fold", out, encode(x), encode(mix), word(40), threads=40)
    factors = powers(mix, 16)[reversed_bits(4)]
    assert_holds(out, np.transpose([sum(map(times, factors, terms)) for terms in x.T]))


def test_mixing(risc0, elements):
    x, start, mix, out = elements(5, 40), elements(4), elements(4), encode([0] * 320)
    combos = np.array([0, 1, 1, 0, 1], np.uint32)
    risc0(
        "mix", "mix_poly_coeffs", out, encode(x), combos, encode(start), encode(mix), *words(5, 40),
        threads=40,
    )  # fmt: skip
    factors = np.array([times(start, power) for power in powers(mix, 5)])
    assert_holds(out, [x[combos == combo].T @ factors[combos == combo] for combo in (0, 1)])


def test_sum_in_the_extension_field(risc0, elements):
    x, out = elements(5, 40, 4), encode([0] * 160)
    risc0("eltwise", "eltwise_sum_fpext", out, encode(x), *words(40, 5), threads=40)
    assert_holds(out, x.sum(0).T)


def padded(message):
    """The kernels leave SHA-256's padding to their caller."""
    zeros = bytes(-(len(message) + 9) % 64)
    return np.frombuffer(message + b"\x80" + zeros + (8 * len(message)).to_bytes(8, "big"), "<u4")


def test_sha_of_rows(risc0, rng):
    messages, out = [rng.bytes(100) for _ in range(40)], np.zeros(40 * 32, "B")
    matrix = np.transpose([padded(message) for message in messages]).flatten().view("B")
    risc0("sha", "sha_rows", out, matrix, *words(40, 32), threads=40)
    assert out.tobytes() == b"".join(hashlib.sha256(message).digest() for message in messages)


def test_sha_of_pairs(risc0, rng):
    messages, out = [rng.bytes(55) for _ in range(40)], np.zeros(40 * 32, "B")
    pairs = np.concatenate([padded(message) for message in messages]).view("B")
    risc0("sha", "sha_fold", out, pairs, threads=40)
    assert out.tobytes() == b"".join(hashlib.sha256(message).digest() for message in messages)


def poseidon2(cells, constants, diagonal):
    """The permutation, with its layers written as matrices."""
    block = [[5, 7, 1, 3], [4, 6, 1, 1], [1, 3, 5, 7], [1, 1, 4, 6]]
    external = np.kron(np.eye(6, dtype=int) + 1, block).astype(object)
    internal = np.diag(diagonal) + 1
    cells = cells @ external.T
    for round, added in enumerate(constants):
        width, layer = (1, internal) if 4 <= round < 25 else (24, external)
        cells[:, :width] = (cells[:, :width] + added[:width]) ** 7 % P
        cells = cells @ layer.T % P
    return cells


def test_poseidon2_of_pairs(risc0, elements):
    constants, diagonal, x, out = elements(29, 24), elements(24), elements(9, 16), encode([0] * 72)
    risc0(
        "poseidon2", "poseidon2_fold", encode(constants), encode(diagonal), out, encode(x), word(9),
        threads=9,
    )  # fmt: skip
    cells = np.hstack([x, np.zeros((9, 8), object)])
    assert_holds(out, poseidon2(cells, constants, diagonal)[:, :8])
