"""Queues, command buffers, encoders and events, used rightly."""

import struct
import sys

import numpy as np
import pytest

from .helpers import build, encode, finish


def words(device, *values, **options):
    return device.array(values, np.uint32, **options)


class TestCommandBuffers:
    def test_commit_returns_at_once_and_the_status_advances(self, device, commands, gate):
        x = words(device, 0)
        encode(commands, build(device).increment, x)
        assert (commands.status, commands.done, commands.gpu_time) == ("not_committed", False, None)
        commands.commit()
        assert not commands.wait(timeout=0.01)
        assert commands.status in ("committed", "scheduled") and commands.gpu_time is None
        gate.signal(1)
        assert commands.wait()
        assert commands.status == "completed" and commands.gpu_time > 0
        assert x.numpy()[0] == 1

    def test_an_empty_one_completes(self, commands):
        finish(commands)
        assert commands.done

    def test_they_run_in_the_order_of_their_commits(self, device, queue):
        x = words(device, 0)
        made = {
            digit: encode(queue.command_buffer(), build(device).append_digit, x, np.uint32(digit))
            for digit in (1, 2, 3)
        }
        for digit in (3, 1, 2):
            made[digit].commit()
        assert x.numpy()[0] == 312

    @pytest.mark.heavy
    @pytest.mark.parametrize("count", [256, 200_000])
    def test_each_dispatch_sees_all_that_the_one_before_wrote(self, device, commands, count):
        source = """kernel void step(device const uint* from, device uint* to,
                                     uint i [[thread_position_in_grid]],
                                     uint n [[threads_per_grid]]) {
            to[i] = from[n - 1 - i] + 1;
        }"""
        buffers = [device.array(np.arange(count, dtype=np.uint32)) for _ in range(2)]
        with commands.compute() as encoder:
            encoder.set_kernel(device.compile(source).step)
            for turn in range(200):
                encoder.set_buffer(0, buffers[turn % 2])
                encoder.set_buffer(1, buffers[1 - turn % 2])
                encoder.dispatch_threads(count, 64)
        finish(commands)
        assert np.array_equal(buffers[0].numpy(), np.arange(count) + 200)

    def test_data_is_read_at_the_commit_not_when_encoded(self, device, commands):
        x = words(device, 0)
        encode(commands, build(device).increment, x)
        x.numpy()[0] = 10
        finish(commands)
        assert x.numpy()[0] == 11

    def test_it_keeps_what_it_uses(self, device, commands, gate):
        out = device.zeros(2)
        source = "kernel void copy(device const float2* a, device float2* b) { *b = *a; }"
        encode(commands, device.compile(source).copy, device.array([3.0, 4.0]), out).commit()
        others = [device.array([9.0, 9.0]) for _ in range(10)]
        gate.signal(1)
        assert out.numpy().tolist() == [3, 4] != others[0].numpy().tolist()

    def test_callbacks_run_in_order_and_see_the_results(self, device, commands):
        x, seen = words(device, 4), []
        commands.on_completed(lambda done: seen.append(done is commands and done.status))
        encode(commands, build(device).increment, x)
        commands.on_completed(lambda _: seen.append(x.numpy()[0]))
        finish(commands)
        assert seen == ["completed", 5]

    def test_a_callback_can_launch_and_wait(self, device, commands):
        x = words(device, 0)
        commands.on_completed(lambda done: done.wait() and build(device).increment(x, threads=1))
        finish(commands)
        assert x.numpy()[0] == 1

    def test_a_failing_callback_is_reported_and_stops_nothing(self, commands, monkeypatch):
        seen = []
        monkeypatch.setattr(sys, "unraisablehook", lambda report: seen.append(report.exc_type))
        commands.on_completed(lambda _: 1 / 0)
        commands.on_completed(lambda _: seen.append("next"))
        finish(commands)
        assert seen == [ZeroDivisionError, "next"]


class TestCompute:
    def test_bindings_persist_and_each_dispatch_sees_the_last(self, device, commands):
        x = words(device, 0)
        digit = np.array([1], np.uint32)
        with commands.compute() as encoder:
            encoder.set_buffer(0, x)
            encoder.set_kernel(build(device).append_digit)
            encoder.set_bytes(1, digit)
            digit[0] = 9
            encoder.dispatch_threads(1)
            encoder.dispatch_threads((1, 1, 1), (1, 1, 1))
            encoder.set_bytes(1, struct.pack("I", 2))
            encoder.dispatch_groups(1, 1)
            encoder.set_kernel(build(device).increment)
            encoder.dispatch_threads(1)
        finish(commands)
        assert x.numpy()[0] == 113

    def test_offsets(self, device, commands):
        x = words(device, *[0] * 8)
        with commands.compute() as encoder:
            encoder.set_kernel(build(device).increment)
            encoder.set_buffer(0, x, offset=4)
            encoder.dispatch_threads(2, 64)
            encoder.set_buffer(0, x[4:], 8)
            encoder.dispatch_groups(2, 1)
        finish(commands)
        assert x.numpy().tolist() == [0, 1, 1, 0, 0, 0, 1, 1]

    def test_threadgroup_memory(self, device, commands):
        x = words(device, 1, 2, 3, 4)
        encoder = commands.compute()
        encoder.set_kernel(build(device).reverse)
        encoder.set_buffer(0, x)
        encoder.set_threadgroup_memory(0, 16)
        encoder.dispatch_groups(1, 4)
        encoder.end()
        finish(commands)
        assert x.numpy().tolist() == [4, 3, 2, 1]

    @pytest.mark.parametrize("storage", ["shared", "private"])
    def test_an_indirect_dispatch_reads_its_counts_when_it_starts(self, device, commands, storage):
        counts, x = words(device, 99, 1, 0, 0, storage=storage), words(device, *[0] * 10)
        with commands.compute() as encoder:
            encoder.set_kernel(build(device).increment)
            encoder.set_buffer(0, x)
            encoder.dispatch_indirect(counts, 4, offset=4)  # No threadgroups yet.
            encoder.set_buffer(0, counts)
            encoder.dispatch_threads(4)
            encoder.set_buffer(0, x)
            encoder.dispatch_indirect(counts, 4, offset=4)
        finish(commands)
        assert x.numpy().tolist() == [1] * 8 + [0] * 2


class TestBlits:
    def test_copy_and_fill_between_dispatches(self, device, commands):
        private = device.empty(4, np.uint32, storage="private")
        out = words(device, *[0] * 6)
        with commands.blit() as blit:
            blit.fill(private, 1)
            blit.copy(words(device, 5, 6), private[1:3])
        encode(commands, build(device).increment, private, threads=2)
        with commands.blit() as blit:
            blit.copy(private, out[1:5])
        finish(commands)
        assert out.numpy().tolist() == [0, 0x01010102, 6, 6, 0x01010101, 0]

    def test_a_live_view_sees_a_blit(self, device, commands):
        buffer = device.zeros(100_000, np.uint8)
        view = buffer.numpy()
        view[:4] = [1, 2, 3, 4]
        with commands.blit() as blit:
            blit.copy(buffer[:4], buffer[4:8])
            blit.fill(buffer[8:12], 255)
        finish(commands)
        assert view[:13].tolist() == [1, 2, 3, 4] * 2 + [255] * 4 + [0]

    @pytest.mark.parametrize("length", [0, 7])
    def test_whole_buffers_of_any_length(self, device, commands, length):
        source, destination = device.zeros(length, np.uint8), device.zeros(length, np.uint8)
        with commands.blit() as blit:
            blit.fill(source, 3)
            blit.copy(source, destination)
        finish(commands)
        assert destination.numpy().tolist() == [3] * length


class TestEvents:
    def test_the_value_only_rises(self, device):
        event = device.event()
        assert event.value == 0 and not event.wait(1, timeout=0)
        event.signal(2**63)
        event.signal(5)
        assert event.value == 2**63 and event.wait(7)

    def test_two_queues_take_turns(self, device):
        x, event = words(device, 0), device.event()
        odd, even = (device.command_queue().command_buffer() for _ in range(2))
        for digit in range(1, 7):
            commands = odd if digit % 2 else even
            commands.wait_for_event(event, digit - 1)
            encode(commands, build(device).append_digit, x, np.uint32(digit))
            commands.signal_event(event, digit)
        even.commit()
        odd.commit()
        event.wait(6)
        assert x.numpy()[0] == 123456

    def test_a_wait_holds_back_its_own_queue_alone(self, device, queue, commands, gate):
        later, elsewhere = queue.command_buffer(), device.command_queue().command_buffer()
        commands.commit()
        later.commit()
        finish(elsewhere)
        build(device).nothing(threads=1)
        assert not later.done
        gate.signal(1)
        assert later.wait() and commands.done
