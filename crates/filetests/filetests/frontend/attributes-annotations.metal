// RUN: rewrite
// Metal's attributes become annotations on the function, standard ones stay, and graphics functions go.

vertex float4 shade() { return 0; }
kernel void k(device int* p [[buffer(1 + 2)]], uint i [[thread_position_in_grid]], int j [[maybe_unused]]);

// not: shade
// unordered: annotate("__am_kernel")
// unordered: annotate("__am_parameter.buffer", 0, 1 + 2)
// unordered: annotate("__am_parameter.thread_position_in_grid", 1)
// check: void k(
// not: buffer
// check: int j [[maybe_unused]]
