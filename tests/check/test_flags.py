"""Barriers whose flags leave out the memory that threads exchange."""

import numpy as np
import pytest

import anymetal as am

WRONG = "threadgroup_barrier(mem_flags::BUG(mem_{}, mem_{}));  // error"
IN_BUFFER = f"""
y[i] = x[i];  // note
{WRONG.format("threadgroup", "device")}
float other = y[63 - i];  // note
BARRIER;
y[i] = other;
"""


def test_an_exchange_through_a_buffer(bench):
    says = "without mem_flags::mem_device, this barrier does not order writes to `y` [flags]"
    assert bench.plant(IN_BUFFER, says)[0] == 63


@pytest.mark.parametrize("wrong", ["none", "device", "texture"])
@pytest.mark.parametrize(("barrier", "other"), [("threadgroup", 32), ("simdgroup", 1)])
def test_an_exchange_through_threadgroup_memory(bench, wrong, barrier, other):
    body = f"""
    threadgroup float tile[64];
    tile[t] = x[i];  // note
    {barrier}_barrier(mem_flags::BUG(mem_{wrong}, mem_threadgroup));  // error
    y[i] = tile[t ^ {other}];  // note
    """
    bench.plant(body, "without mem_flags::mem_threadgroup")


def test_an_exchange_through_a_texture(checker):
    source = """#include <metal_stdlib>
    using namespace metal;
    kernel void run(texture2d<float, access::read_write> image, device float* y,
                    uint t [[thread_index_in_threadgroup]]) {
        image.write(float(t), uint2(t, 0));
        threadgroup_barrier(mem_flags::FLAG);
        y[t] = image.read(uint2(63 - t, 0)).x;
    }"""
    arguments = checker.zeros(64), checker.texture(np.zeros((1, 64), np.float32))
    checker.compile(source, defines={"FLAG": "mem_texture"}).run(
        *arguments, groups=1, group_size=64
    )
    wrong = checker.compile(source, defines={"FLAG": "mem_device"})
    with pytest.raises(am.KernelError, match="without mem_flags::mem_texture"):
        wrong.run(*arguments, groups=1, group_size=64)


@pytest.mark.parametrize(
    "between",
    [
        "FENCE; threadgroup_barrier(mem_flags::mem_none);",
        "BARRIER; threadgroup_barrier(mem_flags::mem_none);",
        "threadgroup_barrier(n > 0 ? mem_flags::mem_device : mem_flags::mem_none);",
    ],
)
def test_what_else_orders_a_write(bench, between):
    bench.run(f"y[i] = x[i]; {between} float other = y[63 - i]; BARRIER; y[i] = other;")


def test_any_barrier_lets_memory_that_was_read_be_overwritten(bench):
    bench.run(
        "float other = y[63 - i]; threadgroup_barrier(mem_flags::mem_none); y[i] = other + 1;"
    )


def test_it_is_switched_apart_from_races(bench, monkeypatch):
    monkeypatch.setenv("ANYMETAL_CHECK", "no-flags")
    bench.run(IN_BUFFER, bug=True)
    monkeypatch.setenv("ANYMETAL_CHECK", "no-races")
    assert "[flags]" in bench.report(IN_BUFFER)
