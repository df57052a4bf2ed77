"""Buffers that the host keeps viewing while kernels use them."""

import ctypes
import mmap
import os
import platform

import numpy as np
import pytest

from anymetal import _native

from .helpers import build

SOURCE = """
kernel void step(device uchar* x, constant uint3& at, uint i [[thread_position_in_grid]]) {
    x[at.x + i * at.y] = x[at.x + i * at.y] * 3 + at.z;
}
kernel void pick(device const uchar* x, device uchar* out, constant uint2& at,
                 uint i [[thread_position_in_grid]]) {
    out[i] = x[at.x + i * at.y];
}
"""
MEBIBYTE = 1 << 20


def can_watch_pages():
    """Tries the system call, since a sandbox may forbid it."""
    release = tuple(map(int, platform.release().split("-")[0].split(".")[:2]))
    number, user_mode_only = {"x86_64": 323, "aarch64": 282}[platform.machine()], 1
    descriptor = ctypes.CDLL(None).syscall(number, user_mode_only)
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0 and release >= (6, 7)


def moved(device, action):
    before = _native._transfers(device)
    action()
    return np.subtract(_native._transfers(device), before).tolist()


def picked(device, buffer, start, stride=1, count=1):
    out = np.zeros(count, np.uint8)
    build(device, SOURCE).pick(buffer, out, (start, stride), threads=count)
    return out


@pytest.mark.heavy
@pytest.mark.parametrize("watch", ["1", "0"])
@pytest.mark.parametrize("kind", ["own", "wrapped"])
@pytest.mark.parametrize("seed", range(3))
def test_random_steps_act_like_one_memory(device, monkeypatch, seed, kind, watch):
    monkeypatch.setenv("ANYMETAL_CUDA_WATCH", watch)
    rng, length, step = np.random.default_rng(seed), 3 * MEBIBYTE + 77, build(device, SOURCE).step
    truth = np.zeros(length, np.uint8)
    view = np.zeros(length + 5, np.uint8)[5:] if kind == "wrapped" else None
    buffer = device.wrap(view) if kind == "wrapped" else device.zeros(length, np.uint8)

    queue = device.command_queue()

    def some_bytes():
        stride = int(rng.choice([1, 1, 7, 4096, 70_001]))
        count = min(int(rng.choice([1, 100, 5000, length])), length // stride)
        room = length - (count - 1) * stride
        start = int(rng.choice([0, room - 1, rng.integers(room)]))
        return slice(start, start + (count - 1) * stride + 1, stride), count

    for _ in range(400):
        (part, count), value = some_bytes(), int(rng.integers(256))
        match rng.choice(
            ["write", "launch", "chain", "fill", "pick", "view"], p=[0.3, 0.2, 0.1, 0.1, 0.2, 0.1]
        ):
            case "write" if view is not None:
                view[part] = truth[part] = value
            case "launch" | "chain" as way:
                pending = []
                for _ in range(1 if way == "launch" else 3):
                    offset = int(rng.integers(part.start + 1))
                    at = (part.start - offset, part.step, value)
                    pending.append(step.submit(buffer[offset:], at, threads=count))
                    truth[part] = truth[part] * np.uint8(3) + np.uint8(value)
                # This byte may be in a page that the kernel writes, but is none of its bytes.
                if view is not None and part.stop < length and (count == 1 or part.step > 1):
                    view[part.start + 1] = truth[part.start + 1] = value
                for submission in pending:
                    submission.wait()
            case "fill" if count >= 4 and kind == "own":
                filled = slice(part.start // 4 * 4, part.start // 4 * 4 + count // 4 * 4)
                commands = queue.command_buffer()
                with commands.blit() as blit:
                    blit.fill(buffer[filled], value)
                commands.commit()
                truth[filled] = value
                if view is not None and filled.stop < length:
                    view[filled.stop] = truth[filled.stop] = value // 2
                commands.wait()
            case "pick":
                seen = picked(device, buffer, part.start, part.step, count)
                assert np.array_equal(seen, truth[part])
            case "view" if kind == "own":
                view = buffer.numpy() if view is None else None
        assert view is None or np.array_equal(view, truth)
    assert np.array_equal(buffer.numpy(), truth)


@pytest.mark.parametrize("watch", ["1", "0"])
def test_a_launch_behind_a_running_fill_keeps_what_that_wrote(device, queue, monkeypatch, watch):
    monkeypatch.setenv("ANYMETAL_CUDA_WATCH", watch)
    buffer = device.zeros(MEBIBYTE, np.uint8)
    view, kernel = buffer.numpy(), build(device, SOURCE).step
    # Reading it three times starts a watch, with no need yet to merge results.
    assert not any(picked(device, buffer, 0)[0] for _ in range(3))
    first, second, gate = queue.command_buffer(), queue.command_buffer(), device.event()
    first.wait_for_event(gate, 1)
    with first.blit() as blit:
        blit.fill(buffer[:100], 5)
    with second.compute() as encoder:
        encoder.set_kernel(kernel)
        encoder.set_buffer(0, buffer)
        encoder.set_bytes(1, np.uint32([50, 1, 1, 0]))
        encoder.dispatch_threads(100)
    first.commit()
    second.commit()
    gate.signal(1)
    second.wait()
    assert view[:151].tolist() == [5] * 50 + [16] * 50 + [1] * 50 + [0]


@pytest.mark.only_on("cuda")
def test_a_launch_moves_what_changed(device):
    buffer, step = device.zeros(256 * MEBIBYTE, np.uint8), build(device, SOURCE).step
    view = buffer.numpy()

    def launch(turn):
        view[turn * MEBIBYTE :][:3000] = turn
        step(buffer, (turn * MEBIBYTE + 2999, 9 * MEBIBYTE, 1), threads=4)

    *_, (up, down) = (moved(device, lambda turn=turn: launch(turn)) for turn in range(1, 6))
    assert view[5 * MEBIBYTE + 2998 :][:3].tolist() == [5, 16, 0]
    assert down < 64 << 10
    if not can_watch_pages():
        pytest.skip("this system cannot tell which pages were written")
    assert up < 64 << 10


@pytest.mark.only_on("cuda")
def test_a_mapped_file_is_uploaded_again_only_if_it_changes(device, tmp_path):
    path = tmp_path / "weights"
    path.write_bytes(bytes(MEBIBYTE))
    os.utime(path, (0, 0))
    mapping = np.memmap(path, np.uint8, "r")
    # As a native program does, this wraps the memory although it cannot be written.
    buffer = device.wrap((ctypes.c_uint8 * MEBIBYTE).from_address(mapping.ctypes.data))
    *_, (up, _) = (moved(device, lambda: picked(device, buffer, 9)) for _ in range(3))
    np.memmap(path, np.uint8, "r+")[9] = 7
    assert picked(device, buffer, 9) == [7]
    if up > 100 and os.stat(path).st_dev == os.stat("/dev/shm").st_dev:
        pytest.skip("a file in memory keeps no reliable time")
    assert up < 100


@pytest.mark.not_on("metal")
def test_another_mapping_of_shared_memory_is_seen(device):
    descriptor = os.memfd_create("shared")
    os.ftruncate(descriptor, MEBIBYTE)
    ours, theirs = (mmap.mmap(descriptor, MEBIBYTE) for _ in range(2))
    os.close(descriptor)
    buffer = device.wrap(np.frombuffer(ours, np.uint8))
    for value in range(5):
        theirs[5000] = value
        assert picked(device, buffer, 5000) == [value]


@pytest.mark.only_on("cuda")
@pytest.mark.parametrize("launches_before", [0, 3])
def test_another_librarys_download_into_a_pinned_view_is_seen(device, launches_before):
    cupy = pytest.importorskip("cupy", reason="CuPy is not installed")
    buffer = device.zeros(8 * MEBIBYTE, np.uint8)
    part = buffer.numpy()[MEBIBYTE:][:8192]
    for _ in range(launches_before):
        picked(device, buffer, 0)
    cupy.cuda.runtime.hostRegister(part.ctypes.data, part.nbytes, 0)
    for value in range(12):
        cupy.full(len(part), value, np.uint8).get(out=part)
        assert picked(device, buffer, MEBIBYTE + 5) == [value]
    cupy.cuda.runtime.hostUnregister(part.ctypes.data)
