// Inclusive sums within each group, after Hillis and Steele.

#define GROUP 256

kernel void prefix_scan(global const uint* values, global uint* out)
{
    local uint sums[GROUP];
    size_t i = get_global_id(0), lid = get_local_id(0);
    sums[lid] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int distance = 1; distance < GROUP; distance *= 2) {
        uint earlier = lid >= distance ? sums[lid - distance] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[lid] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = sums[lid];
}
