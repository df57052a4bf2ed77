// Escape-time counts: a loop whose trip count differs between threads.

extern "C" __global__ void mandelbrot(unsigned* __restrict__ out,
                                      unsigned width,
                                      float left,
                                      float top,
                                      float pitch,
                                      unsigned limit)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    float cr = left + float(x) * pitch;
    float ci = top + float(y) * pitch;
    float zr = 0.0f;
    float zi = 0.0f;
    unsigned n = 0;
    while (n < limit && zr * zr + zi * zi <= 4.0f) {
        float next = zr * zr - zi * zi + cr;
        zi = 2.0f * zr * zi + ci;
        zr = next;
        ++n;
    }
    out[y * width + x] = n;
}
