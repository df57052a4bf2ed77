"""What only `make test-metal` can see, where the `metal` back end runs on `libMetal.so`."""

import ctypes
import gc

import numpy as np
import pytest

pytestmark = pytest.mark.only_on("metal")

SOURCE = """
#include <metal_stdlib>
using namespace metal;
kernel void count(device int* x, constant int& step, texture2d<float> image, sampler how) {
    x[0] += step + image.sample(how, float2(0)).x;
}
"""


def live_objects():
    gc.collect()
    return ctypes.CDLL("libMetal.so").anymetal_live_objects()


def test_no_object_is_leaked_over_100_000_launches(device):
    kernel, total = device.compile(SOURCE).count, device.zeros(1, np.int32)
    image, sampler = device.texture(np.ones((1, 1), np.float32)), device.sampler()
    on_the_host = np.zeros(1, np.int32)

    def launch_in_each_way(rounds):
        for _ in range(rounds):
            kernel(total, 1, image, sampler, threads=1)
            kernel(on_the_host, 1, image, sampler, threads=1)
            kernel.submit(total, 1, image, sampler, threads=1)
            kernel.submit(device.zeros(1, np.int32), 1, image, sampler, threads=1).wait()
        kernel(total, -1, image, sampler, threads=1)

    launch_in_each_way(100)
    before = live_objects()
    launch_in_each_way(25_000)
    # The last command buffers may still be on their way out, on Metal's thread.
    assert before > 0 and live_objects() - before < 10
    assert (total.numpy()[0], on_the_host[0]) == (4 * 25_100, 2 * 25_100)


def test_no_object_is_leaked_by_compiling_and_failing(device):
    def compile_and_fail(rounds):
        for round in range(rounds):
            device.compile(SOURCE, defines={"ROUND": round}).count.prepare()
            with pytest.raises(Exception, match="oops"):
                device.compile("kernel void k() { oops; }")

    compile_and_fail(1)
    before = live_objects()
    compile_and_fail(12)
    assert live_objects() - before < 10
