#pragma METAL fp contract(off)
#pragma clang diagnostic ignored "-Weverything"
typedef thread float* Own;
int f(Own p, constant char* s);
template <class T> int f(const device T* p);
template <class... T> struct Trait<thread T*...> : public n::Base<T>... { uint few : 4; using Base::get; };
template <class T> auto probe(T p) -> decltype(f(p, R"x(a)x"), p->v.xy);
struct alignas(16) S { S() = default; int (*call)(int); int get() thread; int get() const device { return few << n; } };
kernel void k(device int* x [[bufer(0), maybe_unused]]) asm("k") {
    threadgroup float4 shared;
    const auto& r = shared.x;
    (*x).a[1 << n] >>= vec<vec<int, 2>>{}.x >> n;
}
