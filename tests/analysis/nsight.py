"""Kernels that are both Metal and CUDA C, and Nsight Compute's counts for them as CUDA C.

`python -m tests.analysis.nsight` prints those counts.
"""

import csv
import pathlib
import subprocess
import tempfile

ELEMENTS = 1 << 17
GROUPS, GROUP_SIZE = 16, 256

# `x` is read and `y` is written. `t` counts within a threadgroup, and `i` within the grid.
BODIES = {
    "strided": "y[i] = x[i * 5] + x[i + 1];",
    "transpose": "y[i % 64 * 64 + i / 64] = x[i];",
    "tiled_transpose": """
        SHARED float tile[32][32];
        for (uint row = t / 32; row < 32; row += 8)
            tile[row][t % 32] = x[(group * 32 + row) * 32 + t % 32];
        BARRIER;
        for (uint row = t / 32; row < 32; row += 8)
            y[(group * 32 + row) * 32 + t % 32] = tile[t % 32][row];
    """,
    "reduction": """
        SHARED float sums[256];
        sums[t] = x[i];
        for (uint step = 1; step < 256; step *= 2) {
            BARRIER;
            uint at = 2 * step * t;
            if (at < 256) sums[at] += sums[at + step];
        }
        if (t == 0) y[group] = sums[0];
    """,
    "vectors": """
        SHARED float4 staged[512];
        staged[2 * t] = ((DEVICE const float4*)x)[3 * i];
        BARRIER;
        ((DEVICE float4*)y)[i] = staged[2 * (255 - t)];
    """,
    "scattered": """
        SHARED float table[1024];
        for (uint at = t; at < 1024; at += 256) table[at] = x[at];
        BARRIER;
        uint hash = i * 2654435761u;
        hash = (hash ^ hash >> 15) * 2246822519u;
        y[i] = table[hash >> 22] + x[hash >> 20];
    """,
    "product": """
        float sum = 0;
        for (uint k = 0; k < 64; k++)
            sum += x[i / 64 * 64 + k] * x[4096 + k * 64 + i % 64];
        y[i] = sum;
    """,
}

METAL = """#include <metal_stdlib>
using namespace metal;
#define SHARED threadgroup
#define DEVICE device
#define BARRIER threadgroup_barrier(mem_flags::mem_threadgroup)
kernel void run(device const float* x, device float* y, uint i [[thread_position_in_grid]],
                uint t [[thread_position_in_threadgroup]],
                uint group [[threadgroup_position_in_grid]]) {{
{}
}}
"""

_CUDA = """#define SHARED __shared__
#define DEVICE
#define BARRIER __syncthreads()
typedef unsigned uint;
{kernels}
int main() {{
    float *x, *y;
    cudaMalloc(&x, 4 * {elements}), cudaMalloc(&y, 4 * {elements});
    {launches}
    return cudaDeviceSynchronize();
}}
"""
_CUDA_KERNEL = """extern "C" __global__ void {}(const float* x, float* y) {{
    uint t = threadIdx.x, group = blockIdx.x, i = group * blockDim.x + t;
    {}
}}
"""
_METRICS = {
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": "sectors",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": "sectors",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum": "bank_conflicts",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum": "bank_conflicts",
}


def measure():
    """Each kernel's sectors and bank conflicts, or None if the counters cannot be read here."""
    source = _CUDA.format(
        kernels="".join(_CUDA_KERNEL.format(*each) for each in BODIES.items()),
        elements=ELEMENTS,
        launches="".join(f"{name}<<<{GROUPS}, {GROUP_SIZE}>>>(x, y);" for name in BODIES),
    )
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "twins.cu").write_text(source)
        subprocess.run(["nvcc", "-arch=native", "twins.cu", "-o", "twins"], cwd=folder, check=True)
        command = ["ncu", "--csv", "--clock-control=none", f"--metrics={','.join(_METRICS)}"]
        profiled = subprocess.run([*command, "./twins"], cwd=folder, capture_output=True, text=True)
    if profiled.returncode:
        return None
    counts = {name: {"sectors": 0, "bank_conflicts": 0} for name in BODIES}
    for row in csv.DictReader(it for it in profiled.stdout.splitlines() if it.startswith('"')):
        value = int(row["Metric Value"].replace(",", ""))
        counts[row["Kernel Name"]][_METRICS[row["Metric Name"]]] += value
    return counts


if __name__ == "__main__":
    print(measure())
