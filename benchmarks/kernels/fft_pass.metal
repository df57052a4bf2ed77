// One radix-2 pass of Stockham's FFT, joining transforms of `span` points.
#include <metal_stdlib>
using namespace metal;

kernel void fft_pass(device const float2* values [[buffer(0)]],
                     device float2* out [[buffer(1)]],
                     constant uint& pairs [[buffer(2)]],
                     constant uint& span [[buffer(3)]],
                     uint i [[thread_position_in_grid]])
{
    uint k = i & (span - 1);
    float angle = -3.14159265f * k / span;
    float c = cos(angle), s = sin(angle);
    float2 a = values[i], b = values[i + pairs];
    float re = b.x * c - b.y * s, im = b.x * s + b.y * c;
    uint j = 2 * (i - k) + k;
    out[j] = float2(a.x + re, a.y + im);
    out[j + span] = float2(a.x - re, a.y - im);
}
