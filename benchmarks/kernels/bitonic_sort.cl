// Each group sorts its own keys with a bitonic network.

#define GROUP 256

kernel void bitonic_sort(global const float* values, global float* out)
{
    local float keys[GROUP];
    int i = get_global_id(0), lid = get_local_id(0);
    keys[lid] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int size = 2; size <= GROUP; size *= 2) {
        for (int distance = size / 2; distance > 0; distance /= 2) {
            int partner = lid ^ distance;
            if (partner > lid) {
                float a = keys[lid], b = keys[partner];
                if ((a > b) == ((lid & size) == 0)) {
                    keys[lid] = b;
                    keys[partner] = a;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[i] = keys[lid];
}
