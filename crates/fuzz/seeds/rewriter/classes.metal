# 1 "<library>/metal_types"
namespace metal { template <class T, int N> struct vec { T __lanes[N]; __AM_SWIZZLES };
enum class mem_flags { mem_none, max = 2 }; float abs(float x) { return x; } using float4 = vec<float, 4>; }
# 1 "user.metal"
#pragma METAL fp math_mode(safe)
template <typename T, int N = (2 > 1)> struct Box final : public Base<T> {
  Box(thread T& x) thread : value{x}, other(1.5h) {}
  Box(device T& x) device : value{x}, other(1.5h) {}
  T get() const device { return this->value.xyz.y; }
  T get() const thread;
  operator bool() const constant { return requires; }
  void operator()(threadgroup T tile[8][4]) threadgroup {}
  static constant constexpr float half_of = .5;
private:
  union { T value; T other; };
};
template <typename T> T Box<T>::get() const thread { return 0x1p3bf; }
template <typename T, uint N> T total(vec<T, N> v) { return abs(v.rg[0]); }
