constant bool on [[function_constant(0)]];
constant int n = is_function_constant_defined(on) ? 1'000 : 'a';
uint id [[thread_position_in_grid]];
struct Arguments { device float* x [[id(0)]]; };
namespace a::b {
template <class T> [[kernel, max_total_threads_per_threadgroup(64)]] void k(
    coherent(device) device T* x [[buffer(0), function_constant(on)]], texture2d<float> t [[texture(1)]]) {
  threadgroup float tile[32], *p = tile;
  struct Local { int f() thread { return 1; } };
  auto g = [&](device T y[2]) { return R"x(a")x"; };
#pragma unroll(4)
  for (int i = 0; i < n; ++i) { case 1: threadgroup_barrier(mem_flags::mem_none); }
}
template [[host_name("k_" "f")]] kernel decltype(k<float>) k<float>;
}
vertex float4 ignored(uint v [[vertex_id]]) { return 1e3; }
extern "C" { kernel void plain() {} }
