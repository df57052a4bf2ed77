// A compressed sparse row matrix times a vector, one thread to a row.

kernel void sparse_matvec(global const int* starts, global const int* columns,
                          global const float* entries, global const float* x, global float* out)
{
    size_t row = get_global_id(0);
    float sum = 0.0f;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += entries[k] * x[columns[k]];
    out[row] = sum;
}
