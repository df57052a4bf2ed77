"""Making buffers, slicing them, and viewing them from the host."""

import array
import gc
import weakref

import numpy as np
import pytest

import anymetal as am

from .helpers import build, encode, finish

PADDED = np.dtype(
    {"names": ["a", "b"], "formats": ["i1", ("f4", 3)], "offsets": [0, 16], "itemsize": 48}
)


class TestMaking:
    @pytest.mark.parametrize(
        ("data", "dtype"),
        [
            ([1.5, 2], np.float32),
            ([[1, 2], [3, -(2**31)]], np.int32),
            (range(3), np.int32),
            (2.5, np.float32),
            ([True, False], np.bool_),
            ([], np.float32),
            (np.arange(3.0), np.float64),
            (np.float64(2), np.float64),
            (np.arange(6).reshape(2, 3).T, np.int64),
            (array.array("d", [1, 2]), np.float64),
        ],
    )
    def test_array_keeps_a_dtype_and_narrows_python_numbers(self, device, data, dtype):
        buffer = device.array(data)
        expected = np.array(data, dtype)
        assert (buffer.shape, buffer.dtype) == (expected.shape, dtype)
        assert (buffer.nbytes, buffer.storage, buffer.device) == (expected.nbytes, "shared", device)
        assert (buffer.ndim, buffer.size) == (expected.ndim, expected.size)
        np.testing.assert_array_equal(buffer.numpy(), expected, strict=True)

    def test_array_of_bytes(self, device):
        assert device.array(b"ab").numpy().tolist() == [97, 98]

    def test_array_copies(self, device):
        data = np.ones(2, np.float32)
        buffer = device.array(data)
        again = device.array(buffer)
        data[0] = buffer.numpy()[1] = 5
        assert (buffer.numpy().tolist(), again.numpy().tolist()) == ([1, 5], [1, 1])

    def test_array_converts_to_a_given_dtype(self, device):
        assert device.array([1, 2], np.uint8).numpy().tobytes() == b"\1\2"
        assert device.array([1.0], am.bfloat16).numpy().tobytes() == b"\x80\x3f"

    def test_zeros_and_empty(self, device):
        assert device.zeros((2, 3), np.int16).numpy().tolist() == [[0] * 3] * 2
        assert (device.empty(5, "u8").nbytes, device.empty(5).dtype) == (40, np.float32)

    def test_a_vector_dtype_adds_an_axis(self, device):
        float4 = np.dtype(("f4", 4))
        assert device.zeros(3, float4).shape == (3, 4)
        assert device.array([[1, 2, 3, 4]], float4).shape == (1, 4)
        assert device.zeros(8).view(float4).shape == (2, 4)

    @pytest.mark.parametrize(
        "make",
        [
            lambda device: device.array([2**31]),
            lambda device: device.array([1e39]),
            lambda device: device.array([65520], np.float16),
            lambda device: device.array([3.4e38], am.bfloat16),
            lambda device: device.array([1j], np.float32),
            lambda device: device.array([[1], [2, 3]]),
            lambda device: device.array([None]),
            lambda device: device.array([1, 2], ("f4", 4)),
            lambda device: device.zeros(-1),
            lambda device: device.zeros(1.5),
            lambda device: device.zeros(10**30),
            lambda device: device.zeros(1, "no such type"),
            lambda device: device.zeros(1, object),
            lambda device: device.zeros(1, storage="remote"),
        ],
    )
    def test_what_makes_no_buffer_is_refused(self, device, make):
        with pytest.raises(am.ArgumentError):
            make(device)

    @pytest.mark.parametrize("shape", [2**50, (2**32, 2**32, 2**32)])
    def test_too_large_a_buffer_gives_the_limit(self, device, shape):
        with pytest.raises(am.Error, match=str(device.limits.max_buffer_length)):
            device.zeros(shape)

    @pytest.mark.heavy
    @pytest.mark.not_on("metal")  # It may be beyond a small Mac's memory.
    def test_data_past_4_gib(self, device, commands):
        words = 2**30 + 4
        if device.limits.max_buffer_length < 4 * words:
            pytest.skip("the device has no more than 4 GiB")
        buffer = device.zeros(words, np.uint32, storage="private")
        build(device).poke(buffer, words - 1, threads=1)
        build(device).increment(buffer[-2:], threads=2)
        ends = device.zeros((2, 4), np.uint32)
        with commands.blit() as blit:
            blit.copy(buffer[:4], ends[0])
            blit.copy(buffer[-4:], ends[1])
        finish(commands)
        assert buffer.nbytes == 2**32 + 16
        assert ends.numpy().tolist() == [[0, 0, 0, 0], [0, 0, 1, 8]]


class TestSlices:
    def test_one_element_is_a_number(self, device):
        assert float(device.array([1.5, 2.5])[1]) == 2.5
        assert int(device.array(b"7")[0]) == ord("7")
        with pytest.raises(TypeError):
            int(device.array(b"12"))

    @pytest.mark.parametrize(
        "key",
        [1, -1, np.s_[1:], np.s_[:-1], (1, 2), np.s_[1, 1:], np.s_[1:2, 2, 1:3], (1, 2, 3), ...],
    )
    def test_a_contiguous_slice_shares_the_memory(self, device, key):
        expected = np.arange(24, dtype=np.uint32).reshape(2, 3, 4)
        buffer = device.array(expected)
        part = buffer[key]
        assert part.shape == expected[key].shape
        build(device).increment(part, threads=expected[key].size)
        expected[key] += 1
        np.testing.assert_array_equal(buffer, expected)

    def test_an_empty_slice(self, device):
        assert device.zeros((4, 3))[9:].numpy().shape == (0, 3)

    @pytest.mark.parametrize(
        "key",
        [np.s_[::2], np.s_[::-1], np.s_[:, 0], np.s_[:, ::-1], np.s_[..., :2], None, [0], 1.0],
    )
    def test_any_other_is_refused(self, device, key):
        with pytest.raises(am.ArgumentError):
            device.zeros((4, 3))[key]

    @pytest.mark.parametrize("key", [4, -5, (0, 3), (0, 0, 0)])
    def test_an_index_out_of_range(self, device, key):
        with pytest.raises(IndexError):
            device.zeros((4, 3))[key]

    def test_rows_can_be_counted_and_visited(self, device):
        buffer = device.array([[1, 2], [3, 4], [5, 6]])
        assert len(buffer) == 3
        assert [row.numpy().tolist() for row in buffer] == [[1, 2], [3, 4], [5, 6]]

    def test_view_shares_the_memory(self, device):
        buffer = device.array([[1.0, 2.0]])
        build(device).increment(buffer.view(np.uint32), threads=1)
        assert buffer.numpy()[0, 0] == np.nextafter(np.float32(1), np.float32(2))
        assert buffer.view(np.uint8).shape == (1, 8)
        with pytest.raises(am.ArgumentError, match="multiple"):
            device.zeros(3, np.uint8).view(np.uint16)


class TestHostViews:
    @pytest.mark.parametrize("storage", ["shared", "managed"])
    @pytest.mark.parametrize("expose", [am.Buffer.numpy, np.asarray, memoryview])
    def test_a_live_view_sees_results_and_its_writes_are_seen(self, device, storage, expose):
        buffer = device.zeros(100_000, np.uint32, storage=storage)
        view = expose(buffer)
        for turn in range(3):
            view[turn] = 10
            build(device).increment(buffer, threads=3)
        assert view[:4].tolist() == [13, 12, 11, 0]

    def test_frombuffer_keeps_its_view_alive(self, device):
        buffer = device.zeros(100_000, np.uint32)
        view = np.frombuffer(buffer, np.uint32)
        build(device).increment(buffer, threads=1)
        assert view[0] == 1 and isinstance(view.base.obj, np.ndarray)

    def test_a_live_view_sees_results_after_each_wait(self, device, queue):
        buffer = device.zeros(100_000, np.uint32)
        view = buffer.numpy()
        build(device).increment.submit(buffer, threads=1).wait()
        assert view[0] == 1
        view[0] = 5
        finish(encode(queue.command_buffer(), build(device).increment, buffer))
        assert view[0] == 6

    @pytest.mark.parametrize("length", [4, 100_000])
    def test_a_write_through_a_dropped_view_is_seen(self, device, length):
        buffer = device.zeros(length, np.uint32)
        build(device).increment(buffer, threads=2)
        buffer.numpy()[0] = 41
        build(device).increment(buffer, threads=2)
        assert buffer[:2].numpy().tolist() == [42, 2]

    def test_a_view_can_be_passed_beside_its_buffer(self, device):
        buffer = device.array([1.0, 2.0])
        build(device).add(buffer, buffer, buffer.numpy(), threads=2)
        build(device).scale(buffer, 10, threads=2)
        assert buffer.numpy().tolist() == [20, 40]

    @pytest.mark.parametrize("expose", [am.Buffer.numpy, memoryview])
    def test_a_view_outlives_its_buffer(self, device, expose):
        view = expose(device.array(np.arange(1 << 20, dtype=np.int32))[5:])
        gc.collect()
        device.array(np.full(1 << 20, -1, np.int32)).numpy()
        assert (view[0], view[-1]) == (5, (1 << 20) - 1)

    def test_the_buffer_protocol_describes_the_array(self, device):
        view = memoryview(device.zeros((2, 3), np.int16))
        assert (view.shape, view.format, view.readonly) == ((2, 3), "h", False)

    @pytest.mark.parametrize("dtype", [PADDED, "bfloat16"])
    def test_numpy_takes_dtypes_that_the_protocol_cannot_describe(self, device, dtype):
        dtype = am.bfloat16 if dtype == "bfloat16" else dtype
        buffer = device.zeros(2, dtype)
        assert np.asarray(buffer).dtype == dtype
        assert np.shares_memory(np.asarray(buffer), buffer.numpy())
        assert not np.shares_memory(np.array(buffer), buffer.numpy())

    @pytest.mark.parametrize("expose", [am.Buffer.numpy, np.asarray, memoryview, bytes])
    def test_private_storage_cannot_be_read(self, device, expose):
        with pytest.raises(am.ArgumentError, match="private"):
            expose(device.zeros(4, storage="private"))

    def test_private_storage_holds_its_data(self, device):
        private, out = device.array([1.0, 2.0], storage="private"), device.zeros(2)
        build(device).add(private, private, out, threads=2)
        assert (private.storage, out.numpy().tolist()) == ("private", [2, 4])


class TestWrapping:
    @pytest.mark.parametrize("start", [0, 1])
    def test_wrapped_memory_is_the_buffers(self, device, queue, start):
        data = np.zeros(10_000, np.uint32)[start:]
        buffer = device.wrap(data)
        data[1] = 5
        build(device).increment(buffer, threads=2)
        assert data[:3].tolist() == [1, 6, 0]
        data[2] = 9
        finish(encode(queue.command_buffer(), build(device).increment, buffer, threads=3))
        assert data[:3].tolist() == [2, 7, 10]
        assert np.shares_memory(buffer.numpy(), data)

    def test_the_buffer_keeps_the_memory_alive_and_then_lets_go(self, device):
        data = np.ones(4, np.float32)
        alive, buffer = weakref.ref(data), device.wrap(data)
        del data
        assert alive() is not None
        del buffer
        assert alive() is None

    def test_any_writable_object_with_the_buffer_protocol(self, device):
        data = bytearray(4)
        build(device).increment(device.wrap(data).view(np.uint32), threads=1)
        assert data == b"\1\0\0\0"

    @pytest.mark.parametrize(
        ("data", "message"),
        [(np.zeros(4)[::2], "contiguous"), (b"1234", "read-only"), ([1, 2], "list")],
    )
    def test_what_cannot_be_wrapped(self, device, data, message):
        with pytest.raises(am.ArgumentError, match=message):
            device.wrap(data)
