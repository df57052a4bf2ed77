// A compressed sparse row matrix times a vector, one thread to a row.
#include <metal_stdlib>
using namespace metal;

kernel void sparse_matvec(device const uint* starts [[buffer(0)]],
                          device const uint* columns [[buffer(1)]],
                          device const float* entries [[buffer(2)]],
                          device const float* x [[buffer(3)]],
                          device float* out [[buffer(4)]],
                          uint row [[thread_position_in_grid]])
{
    float sum = 0.0f;
    for (uint k = starts[row]; k < starts[row + 1]; ++k) sum += entries[k] * x[columns[k]];
    out[row] = sum;
}
