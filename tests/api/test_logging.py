"""`os_log`, printed on the host."""

import numpy as np
import pytest

import anymetal as am

from .helpers import build, encode, finish

pytestmark = pytest.mark.not_on("metal")  # There, Apple formats the messages, and prints them late.

SOURCE = """
constant os_log logger("subsystem", "category");
void report(uint i, float x) { logger.log_debug("x[%u] = %.1f", i, x); }

kernel void each(const device float* x, uint i [[thread_position_in_grid]]) {
    if (x[i] != 0) report(i, x[i]);
}
kernel void stray(device float* x) {
    os_log_default.log_with_type(os_log_type_error, "about to write\\n");
    x[100] = 1;
}
kernel void quiet(device float* x) { *x = 1; }
"""

FORMATS = [
    ('"plain, 100%% é"', "plain, 100% é"),
    (
        '"%d %i %u %5d|%-5d|%05d %+d", -1, 2, 4000000000u, 3, 4, -5, 6',
        "-1 2 4000000000     3|4    |-0005 +6",
    ),
    ("\"%x %X %#x %o %c%3c\", 255, 255u, 16, 8, 'a', 'b'", "ff FF 0x10 10 a  b"),
    ('"%ld %lu %lx", -(1l << 40), ~0ul, 1ul << 63', f"{-(2**40)} {2**64 - 1} {2**63:x}"),
    (
        '"%x %hx %hhx %d %d %d", -1, short(-1), char(-1), uchar(200), short(-2), true',
        "ffffffff ffff ff 200 -2 1",
    ),
    (
        '"%f %.2f %8.3e %g %G %a", 0.5, 2.5h, 1234.5, 1e-5, 1e10, 1.5bf',
        "0.500000 2.50 1.234e+03 1e-05 1E+10 0x1.8p+0",
    ),
    ('"%f %F %*.*f", INFINITY, -INFINITY, 6, 2, 3.14159', "inf -INF   3.14"),
    ('"%v4hlf", float4(1, 2, 3, 4)', "1.000000,2.000000,3.000000,4.000000"),
    ('"(%4.1v2hf) (%v3hld)", half2(1, 2), packed_int3(-1, 0, 1)', "( 1.0, 2.0) (-1,0,1)"),
    ('"%#v2hhx %v2lu", char2(-1, 2), ulong2(1ul << 33)', f"0xff,0x2 {2**33},{2**33}"),
    ('"%d %f %s %d", 2.5, 3', "2.5 3.000000 %s %d"),
]


def test_formats(device, capfd):
    calls = "".join(f"os_log_default.log({arguments});" for arguments, _ in FORMATS)
    build(device, f"kernel void k() {{ {calls} }}").k(threads=1)
    assert capfd.readouterr().err.splitlines() == [expected for _, expected in FORMATS]


def test_each_thread_logs_once(device, capfd):
    x = np.arange(300, dtype=np.float32) % 3 / 2
    build(device, SOURCE).each(x, threads=x.size)
    expected = [f"x[{i}] = {value:.1f}" for i, value in enumerate(x) if value]
    assert sorted(capfd.readouterr().err.splitlines()) == sorted(expected)


def test_dispatches_print_in_order_by_the_time_of_the_wait(device, commands, capfd):
    each = build(device, SOURCE).each
    for value in (1, 2):
        encode(commands, each, device.array([float(value)]))
    finish(commands)
    each.submit([3], threads=1).wait()
    assert capfd.readouterr().err == "x[0] = 1.0\nx[0] = 2.0\nx[0] = 3.0\n"


def test_a_kernel_that_fails_still_prints(device, capfd):
    with pytest.raises(am.KernelError):
        build(device, SOURCE).stray(np.zeros(1, np.float32), threads=1)
    assert capfd.readouterr().err == "about to write\n"


def test_a_full_log_counts_what_it_drops(device, capfd):
    count = 6000
    build(device, SOURCE).each(np.ones(count, np.float32), threads=count)
    *messages, last = capfd.readouterr().err.splitlines()
    assert 1000 < len(messages) == len(set(messages)) < count
    assert set(messages) <= {f"x[{i}] = 1.0" for i in range(count)}
    assert f"`each` is full; {count - len(messages)} more messages were dropped" in last


@pytest.mark.only_on("cuda")
def test_a_kernel_that_does_not_log_moves_no_log(device):
    quiet, x = build(device, SOURCE).quiet, device.zeros(1)
    before = am._native._transfers(device)
    quiet(x, threads=1)
    assert am._native._transfers(device) == before
