"""Runs the body of a kernel on `check`, with and without the bug that is planted in it.

In a body, `BUG(wrong, right)` is a macro that picks one of the two. A comment `// error` or
`// note` marks each line that the report must name in that way.
"""

import re

import numpy as np
import pytest

import anymetal as am

KERNEL = """\
#include <metal_stdlib>
using namespace metal;
#define BARRIER threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)
#define SIMD_BARRIER simdgroup_barrier(mem_flags::mem_threadgroup)
#define FENCE atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst)
#define ADD(object, value) atomic_fetch_add_explicit(object, value, memory_order_relaxed)
#define LOAD(object) atomic_load_explicit(object, memory_order_relaxed)
#define STORE(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
{before}
kernel void run(device const float* x,  // 0, 1, ... 63
                device float* y,  // 64 zeros
                device atomic_uint* count,  // 4 zeros
                constant uint& n,  // 64
                constant float* weights,  // 1, 2, 3, 4
                threadgroup float* scratch,  // room for 16
                uint i [[thread_position_in_grid]],
                uint t [[thread_position_in_threadgroup]],
                uint group [[threadgroup_position_in_grid]],
                uint lane [[thread_index_in_simdgroup]]) {{
{body}
}}
"""


class Bench:
    def __init__(self, device, **options):
        self.device, self.options = device, options

    def run(self, body, before="", *, bug=False, threads=64, group_size=64):
        """Gives `y`."""
        defines = {"BUG(wrong, right)": "wrong" if bug else "right"}
        source = KERNEL.format(before=before, body=body)
        library = self.device.compile(source, defines=defines, **self.options)
        x = self.device.array(np.arange(64, dtype=np.float32))
        y, count = self.device.zeros(64, np.float32), self.device.zeros(4, np.uint32)
        arguments = x, y, count, 64, [1, 2, 3, 4], am.threadgroup(64)
        library.run(*arguments, threads=threads, group_size=group_size)
        return y.numpy()

    def report(self, body, before="", **launch):
        with pytest.raises(am.KernelError) as caught:
            self.run(body, before, bug=True, **launch)
        return str(caught.value)

    def plant(self, body, *says, before="", **launch):
        """The bug is reported at the marked lines and no others, and the repair is silent."""
        report = self.report(body, before, **launch)
        lines = list(enumerate(KERNEL.format(before=before, body=body).splitlines(), 1))
        for severity in ("error", "note"):
            named = {int(line) for line in re.findall(rf":(\d+):\d+: {severity}: ", report)}
            marked = {number for number, text in lines if re.search(f"// .*{severity}", text)}
            assert named == marked, report
        for words in says:
            assert words in report, report
        return self.run(body, before, **launch)
