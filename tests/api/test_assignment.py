"""Reshaping, copying and assigning to buffers, by NumPy's rules."""

import math

import numpy as np
import pytest

import anymetal as am
from anymetal import _native

from .helpers import build, run_script

RECORD = np.dtype([("tag", "u1"), ("at", "f4", 2), ("id", "i2")], align=True)
DTYPES = [np.uint8, np.int16, np.float32, np.int64, np.complex128, np.dtype("V3"), RECORD]


def read(buffer):
    return buffer.copy(storage="shared").numpy()


def random_array(random, shape, dtype):
    dtype = np.dtype(dtype)
    numbers = random.integers(0, 100, (*shape, dtype.itemsize), np.uint8)
    return numbers.view(dtype).reshape(shape)


def random_shape(random, most):
    lengths = random.choice(6, random.integers(most + 1), p=[0.03, 0.17, 0.2, 0.2, 0.2, 0.2])
    return tuple(lengths.tolist())


def random_key(random, shape):
    """Most are valid, but not all."""

    def bound(length):
        return None if random.random() < 0.5 else int(random.integers(-length - 1, length + 2))

    key, axis, common = [], 0, random_shape(random, 2)
    for _ in range(random.integers(len(shape) + 2)):
        length = shape[axis] if axis < len(shape) else 1
        kind = random.choice(7, p=[0.17, 0.4, 0.18, 0.08, 0.07, 0.07, 0.03])
        if kind == 0:
            key.append(
                int(random.integers(-length, length + (random.random() < 0.1 or not length)))
            )
        elif kind == 1:
            key.append(slice(bound(length), bound(length), random.choice([None, None, 2, -1, -3])))
        elif kind == 2:
            indices = random.integers(-length, max(length, 1), common[random.integers(2) :])
            key.append(indices.tolist() if random.random() < 0.3 else indices.astype(np.int8))
        elif kind == 3:
            key.append(random.random(shape[axis : axis + random.integers(1, 3)]) < 0.6)
        else:
            key.append([None, ..., bool(random.integers(4))][kind - 4])
        axis += np.ndim(key[-1]) if kind == 3 else kind < 3
    return tuple(key)


@pytest.mark.parametrize("seed", range(4))
def test_assignment_agrees_with_numpy(device, seed):
    random, assigned = np.random.default_rng(seed), 0
    for _ in range(300):
        dtype, shape = np.dtype(DTYPES[random.integers(len(DTYPES))]), random_shape(random, 4)
        key, storage = random_key(random, shape), str(random.choice(["shared", "private"]))
        # The buffer lies at any offset in a larger one, whose other bytes must stay as they are.
        start = int(random.choice([0, 0, 8, 1, 2]))
        end = start + math.prod(shape) * dtype.itemsize
        memory = random_array(random, (end + 3,), np.uint8)
        whole = device.array(memory, storage=storage)
        buffer = whole[start:end].view(dtype).reshape(shape)
        expected = memory[start:end].view(dtype).reshape(shape)
        try:
            selected = expected[key].shape
        except IndexError:
            with pytest.raises(IndexError):
                buffer[key] = random_array(random, (), dtype)
            continue
        kept = selected[random.integers(len(selected) + 1) * random.integers(2) :]
        value = random_array(random, [n if random.random() < 0.8 else 1 for n in kept], dtype)
        buffer[key] = device.array(value, storage=storage) if random.integers(2) else value
        expected[key] = value
        actual = read(whole)
        assert (actual[start:end].view(dtype).reshape(shape) == expected).all(), (shape, key)
        assert (actual[:start] == memory[:start]).all() and (actual[end:] == memory[end:]).all()
        assigned += 0 not in selected
    assert assigned > 100


def test_reshaping_agrees_with_numpy(device):
    random, expected = np.random.default_rng(0), np.arange(12, dtype=np.int32)
    buffer, accepted = device.array(expected), 0
    for _ in range(300):
        shape = random.choice([-1, -1, 0, 1, 2, 3, 4, 6, 12], random.integers(4)).tolist()
        arguments = shape if shape and random.integers(2) else [shape]
        try:
            reshaped = expected.reshape(*arguments)
        except ValueError:
            with pytest.raises(am.ArgumentError, match=r"shape \(12,\)"):
                buffer.reshape(*arguments)
            continue
        np.testing.assert_array_equal(buffer.reshape(*arguments), reshaped, strict=True)
        accepted += 1
    assert accepted > 50


def test_a_reshaped_buffer_shares_its_memory_and_a_copy_does_not(device):
    buffer = device.zeros(6, np.uint32, storage="managed")
    rows, copy = buffer.reshape(-1, 3), buffer.copy()
    rows[1] = [1, 2, 3]
    assert buffer.numpy().tolist() == [0, 0, 0, 1, 2, 3]
    assert (copy.numpy().tolist(), copy.dtype, copy.storage) == ([0] * 6, np.uint32, "managed")
    assert buffer[:0].copy().shape == (0,)


@pytest.mark.parametrize(
    ("key", "source"),
    [
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[::-1], ...),
        (np.s_[::2], np.s_[:50]),
    ],
)
def test_the_value_may_overlap_its_place(device, key, source):
    expected = np.arange(100, dtype=np.int32)
    buffer = device.array(expected)
    buffer[key] = buffer[source]
    expected[key] = expected[source].copy()
    np.testing.assert_array_equal(buffer, expected)


def test_a_part_is_changed_in_place(device):
    buffer = device.array([1, 2, 3])
    buffer[1:] += 10
    assert buffer.numpy().tolist() == [1, 12, 13]


@pytest.mark.parametrize("value", [7, -0.0, [1, 2, 3], np.float64(0.1)])
def test_a_value_is_repeated_over_a_large_buffer(device, value):
    expected = np.ones((6000, 3), np.float32)
    buffer = device.array(expected)
    buffer[1:] = expected[1:] = value
    assert buffer.numpy().tobytes() == expected.tobytes()


def test_values_are_converted(device, other_device):
    buffer = device.zeros(5, np.int16)
    buffer[0] = 2.9
    buffer[1:2] = device.array([-3.5])
    buffer[2] = device.array(np.float64(4))
    buffer[3:] = other_device.array([[5, 6]])
    assert [int(each) for each in buffer] == [2, -3, 4, 5, 6]


def test_a_buffer_is_a_key_and_so_is_a_fields_name(device):
    buffer = device.zeros(3, RECORD)
    buffer[device.array([True, False, True], storage="private")] = (1, (2, 3), 4)
    buffer["id"] = [7, 8, 9]
    buffer[1:]["at"] = [0.5, 1.5]
    expected = np.array([(1, (2, 3), 7), (0, (0.5, 1.5), 8), (1, (0.5, 1.5), 9)], RECORD)
    np.testing.assert_array_equal(buffer.numpy(), expected)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        (4, 0, "index 4 is out of bounds"),
        (1.5, 0, "only integers"),
        (np.s_[::0], 0, "zero"),
        ("mass", 0, "no field 'mass'"),
        (np.s_[:], [1, 2], r"shape \(2,\) to elements of shape \(4,\)"),
        (0, 256, "int to a buffer of uint8.*256"),
        (0, None, "NoneType to a buffer of uint8"),
        (0, "7", "str to a buffer of uint8"),
    ],
)
def test_a_wrong_assignment_changes_nothing(device, key, value, message):
    buffer = device.zeros(4, np.uint8)
    with pytest.raises(am.ArgumentError, match=message):
        buffer[key] = value
    assert not buffer.numpy().any()


@pytest.mark.parametrize("key", [0, np.s_[::2]])
def test_each_takes_its_turn_among_pending_work(device, key):
    append, x = build(device).append_digit, device.zeros(3, np.uint32)
    for digit in (1, 2):
        append.submit(x, digit, threads=1)
    before = x.copy()
    append.submit(x, 3, threads=1)
    x[key] = 7
    append.submit(x, 4, threads=1)
    after = device.zeros(3, np.uint32)
    after[:] = x
    assert (int(before[0]), int(after[0])) == (12, 74)


@pytest.mark.only_on("cuda")
def test_only_the_value_crosses_to_the_gpu(device):
    buffer = device.zeros((1024, 1024))
    before = _native._transfers(device)
    buffer[:] = 1
    buffer[3, 4] = 2
    buffer[:, 5] = 3
    buffer[[7, 9]] = buffer.copy()[3]
    assert float(buffer[9, 4]) == 2
    assert all(
        now - then < 1024 for now, then in zip(_native._transfers(device), before, strict=True)
    )


@pytest.mark.only_on("cpu")
def test_bfloat16_is_a_name_before_its_package_is_imported(device):
    script = """
        import os, sys
        uses = [
            lambda: am.zeros(2, "bfloat16").dtype,
            lambda: am.empty(2, [("x", "bfloat16")]).dtype["x"],
            lambda: am.array([1.5], "bfloat16").dtype,
            lambda: am.zeros(2).view("bfloat16").dtype,
            lambda: am.zeros(2).astype("bfloat16").dtype,
        ]
        assert "ml_dtypes" not in sys.modules
        for use in uses:
            if not os.fork():
                print(use(), flush=True)
                os._exit(0)
            os.wait()
    """
    assert run_script(script, device).split() == ["bfloat16"] * 5
