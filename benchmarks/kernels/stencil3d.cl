// One step of diffusion in a cube, with seven points and a fixed boundary.

kernel void stencil3d(global const float* field, global float* out, int n, float rate)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int i = (z * n + y) * n + x;
    float value = field[i];
    if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1) {
        float around = field[i - 1] + field[i + 1] + field[i - n] + field[i + n]
                     + field[i - n * n] + field[i + n * n];
        value += rate * (around - 6.0f * value);
    }
    out[i] = value;
}
