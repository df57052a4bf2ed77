"""Memory is ordered by its addresses, by whatever way, queue or device it is reached."""

import numpy as np
import pytest

import anymetal as am

from .helpers import build, encode, finish
from .test_exchange import Foreign

SOURCE = """
// Takes long enough for anything that fails to wait to be seen.
kernel void late(device volatile uint* x, constant uint& steps) {
    for (uint step = 0; step < steps; ++step) x[1] = x[1] * 3 + 1;
    x[0] = x[0] * 10 + 1;
}
kernel void relay(device uint* a, device uint* b) { a[2] = 5; b[3] = b[2] + 1; }
kernel void copy_first(device const uint* x, device uint* out) { out[0] = x[2]; }
struct Pointer { device uint* to; };
kernel void relay_behind(constant Pointer& a, device uint* b) { a.to[2] = 5; b[3] = b[2] + 1; }
"""


def submit_late(device, x):
    steps = 3_000_000 if device.id == "cpu" else 50_000
    return build(device, SOURCE).late.submit(x, steps, threads=1)


# Each makes its own way to the first word of an array, before the whole is wrapped.
WAYS = {
    "wrap of a part": lambda device, x: device.wrap(x[:4]),
    "array": lambda device, x: x,
    "strided": lambda device, x: x[::2],
    "DLPack": lambda device, x: Foreign(x[:4]),
    "memoryview": lambda device, x: memoryview(x),
}


@pytest.mark.parametrize("way", WAYS)
def test_reading_a_wrap_waits_for_work_on_its_memory(device, way):
    x = np.zeros(8, np.uint32)
    launch = submit_late(device, WAYS[way](device, x))
    assert device.wrap(x[:6]).numpy()[0] == 1
    assert launch.wait()


@pytest.mark.parametrize("way", WAYS)
def test_launches_on_two_devices_keep_their_order(device, other_device, way):
    x = np.zeros(8, np.uint32)
    append = build(other_device).append_digit
    append.prepare(x, 2, threads=1)
    for _ in range(2):
        submit_late(device, WAYS[way](device, x))
    append(x, 2, threads=1)
    assert x[0] == 112


@pytest.mark.parametrize("part", [slice(None), slice(None, None, 2)], ids=["whole", "strided"])
def test_reading_a_buffer_waits_for_work_on_its_view(device, other_device, part):
    for user in device, other_device:
        buffer = device.zeros(8, np.uint32)
        submit_late(user, buffer.numpy()[part])
        assert buffer.numpy()[0] == 1


@pytest.mark.parametrize("part", [slice(None), slice(None, None, 2)], ids=["whole", "strided"])
def test_a_copy_of_an_array_waits_for_work_on_it(device, part):
    x = np.zeros(8, np.uint32)
    submit_late(device, x)
    assert device.array(x[part]).numpy()[0] == 1


@pytest.mark.parametrize("is_wrapped", [False, True], ids=["buffer", "array and wrap"])
def test_queues_keep_the_order_of_commits_where_they_conflict(device, commands, is_wrapped):
    x = np.zeros(8, np.uint32) if is_wrapped else device.zeros(8, np.uint32)
    buffer = device.wrap(x[:4]) if is_wrapped else x
    encode(commands, build(device).append_digit, buffer, np.uint32(2))
    for _ in range(3):
        submit_late(device, x)
    finish(commands)
    assert buffer.numpy()[0] == 1112


def test_work_that_waits_for_an_event_is_overtaken(device, commands, gate):
    x = np.zeros(8, np.uint32)
    encode(commands, build(device).append_digit, device.wrap(x[:4]), np.uint32(2)).commit()
    build(device).append_digit(x, 1, threads=1)
    assert device.wrap(x[4:]).numpy().tolist() == [0] * 4
    gate.signal(1)
    assert device.wrap(x).numpy()[0] == 12


def test_commands_see_each_others_results_through_two_wraps(device, commands):
    x = np.zeros(8, np.uint32)
    part, whole = device.wrap(x[:4]), device.wrap(x)
    for digit, buffer in enumerate([part, whole, part], start=1):
        encode(commands, build(device).append_digit, buffer, np.uint32(digit))
    with commands.blit() as blit:
        blit.copy(whole[:1], whole[7:])
        blit.fill(part[1:2], 1)
        blit.copy(whole[1:2], whole[6:7])
    finish(commands)
    assert x.tolist() == [123, 0x01010101, 0, 0, 0, 0, 0x01010101, 123]


@pytest.mark.not_on("metal")  # Apple's compiler takes arguments never to overlap.
@pytest.mark.parametrize("is_wrapped", [False, True], ids=["wrap and array", "two wraps"])
def test_arguments_overlap_in_the_kernel_as_on_the_host(device, is_wrapped):
    x = np.zeros(8, np.uint32)
    part = device.wrap(x[:4])
    build(device, SOURCE).relay(part, device.wrap(x) if is_wrapped else x, threads=1)
    assert x[:4].tolist() == [0, 0, 5, 6]


@pytest.mark.not_on("metal")
def test_a_wrap_behind_a_pointer_overlaps_or_is_refused(device):
    x = np.zeros(8, np.uint32)
    arguments = {"to": device.wrap(x[:4])}, x
    if device.unified_memory:
        build(device, SOURCE).relay_behind(*arguments, threads=1)
        assert x[:4].tolist() == [0, 0, 5, 6]
    else:
        with pytest.raises(am.ArgumentError, match="wrap the whole array once"):
            build(device, SOURCE).relay_behind(*arguments, threads=1)


def test_an_operation_sees_that_two_wraps_overlap(device):
    x = np.arange(10_001, dtype=np.float32)
    am.ops.add(device.wrap(x[:-1]), 0.5, out=device.wrap(x[1:]))
    np.testing.assert_array_equal(x[1:], np.arange(10_000) + 0.5)


@pytest.mark.parametrize("kind", ["view", "wrap", "array", "strided"])
def test_the_hosts_writes_to_other_bytes_survive(device, kind):
    x = np.zeros(16, np.uint32)[:: 2 if kind == "strided" else 1]
    argument = {"view": device.array, "wrap": device.wrap}.get(kind, np.asarray)(x)
    x = argument.numpy() if kind == "view" else x
    launch, writes = submit_late(device, argument), 0
    while not launch.done:
        writes += 1
        x[2] += 1
    launch.wait()
    assert (x[0], x[2]) == (1, writes)


def test_a_launch_sees_a_write_made_while_an_earlier_one_runs(device):
    buffer, out = device.zeros(4, np.uint32), device.zeros(1, np.uint32)
    view, copy_first = buffer.numpy(), build(device, SOURCE).copy_first
    copy_first.prepare(buffer, out, threads=1)
    launch = submit_late(device, buffer)
    while launch.status == "committed":
        pass
    view[2] = 7
    copy_first(buffer, out, threads=1)
    assert (view[0], out.numpy()[0]) == (1, 7)


@pytest.mark.not_on("metal")  # Apple's hardware reports no write out of bounds.
def test_an_error_reaches_every_buffer_in_the_memory_that_was_written(device):
    x = np.zeros(8, np.uint32)
    part = device.wrap(x[:4])
    build(device).poke.submit(x, 8, threads=1)
    with pytest.raises(am.KernelError, match="`target`"):
        part.numpy()


def test_long_command_buffers_keep_their_order_with_short_ones_and_events(device, queue):
    """On a GPU, a long one is started by the thread that commits it."""
    source = "kernel void mix(device uint* x, constant uint& k) { x[0] = x[0] * 31 + k; }"
    kernel, x, event = build(device, source).mix, device.zeros(1, np.uint32), device.event()
    expected, rng = 0, np.random.default_rng(0)
    for turn in range(1, 61):
        commands = queue.command_buffer()
        with commands.compute() as encoder:
            encoder.set_kernel(kernel)
            encoder.set_buffer(0, x)
            for k in range(rng.choice([1, 40, 40])):
                encoder.set_bytes(1, np.uint32(k + turn))
                encoder.dispatch_threads(1)
                expected = (expected * 31 + k + turn) % 2**32
        commands.signal_event(event, turn)
        commands.commit()
        if rng.random() < 0.5:
            commands.wait()
            assert event.value == turn
    assert x.numpy()[0] == expected
