// RUN: after read interpret
// A `threadgroup` local is shared, and no thread's initialiser overwrites another thread's work.

kernel void k(device int* out, uint i [[thread_position_in_grid]]) {
    threadgroup int shared[4] = {5, 6, 7, 8};
    shared[i] += 10;
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
    out[i] = shared[3 - i];
}

// check: addrspace(3) global [16 x i8] undef
// check: call void @__am_threadgroup_barrier()
// check: out = 18 17 16 15
