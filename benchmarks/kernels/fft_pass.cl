// One radix-2 pass of Stockham's FFT, joining transforms of `span` points.

kernel void fft_pass(global const float2* values, global float2* out, int pairs, int span)
{
    int i = get_global_id(0);
    int k = i & (span - 1);
    float angle = -3.14159265f * k / span;
    float c = cos(angle), s = sin(angle);
    float2 a = values[i], b = values[i + pairs];
    float re = b.x * c - b.y * s, im = b.x * s + b.y * c;
    int j = 2 * (i - k) + k;
    out[j] = (float2)(a.x + re, a.y + im);
    out[j + span] = (float2)(a.x - re, a.y - im);
}
