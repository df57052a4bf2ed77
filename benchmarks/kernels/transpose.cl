// Matrix transpose through a padded tile, four elements to a thread.

#define TILE 32
#define ROWS 8

kernel void transpose(global const float* matrix, global float* out, int n)
{
    local float tile[TILE][TILE + 1];
    size_t x = get_local_id(0), y = get_local_id(1);
    size_t left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int k = 0; k < TILE; k += ROWS) tile[y + k][x] = matrix[(top + y + k) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k += ROWS) out[(left + y + k) * n + top + x] = tile[x][y + k];
}
