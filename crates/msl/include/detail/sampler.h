// Samplers, and the options of sampling.
#pragma once

#include <metal_types>

namespace __am {

// The options that choose among mipmaps in a way that we lack.
struct mipmap_option {};

} // namespace __am

namespace metal {

enum class coord { normalized, pixel };
enum class filter { nearest, linear };
enum class min_filter { nearest, linear };
enum class mag_filter { nearest, linear };
enum class mip_filter { none, nearest, linear };
enum class address { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border };
enum class s_address { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border };
enum class t_address { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border };
enum class r_address { clamp_to_edge, repeat, mirrored_repeat, clamp_to_zero, clamp_to_border };
enum class border_color { transparent_black, opaque_black, opaque_white };
enum class compare_func { none, less, less_equal, greater, greater_equal, equal, not_equal, always, never };

struct lod_clamp {
    constexpr lod_clamp(float least, float most) : __least(least), __most(most) {}
    float __least, __most;
};
struct max_anisotropy {
    constexpr max_anisotropy(int) {}
};
struct level {
    constexpr explicit level(float lod) : __lod(lod) {}
    float __lod;
};
struct bias : __am::mipmap_option {
    constexpr bias(float) {}
};
struct min_lod_clamp : __am::mipmap_option {
    constexpr min_lod_clamp(float) {}
};
struct gradient2d : __am::mipmap_option {
    constexpr gradient2d(float2, float2) {}
};
struct gradient3d : __am::mipmap_option {
    constexpr gradient3d(float3, float3) {}
};
struct gradientcube : __am::mipmap_option {
    constexpr gradientcube(float3, float3) {}
};

struct sampler {
    template <class... Options> constexpr sampler(Options... options) { (__set(options), ...); }

    // Four bits for each field. The host's `SamplerState` has all but the last.
    enum __field { __s, __t, __r, __min, __mag, __pixel, __border, __lod_limit };
    uint __state = 0;

    constexpr uint __get(int field) const { return __state >> 4 * field & 15; }
    constexpr void __put(int field, uint value) {
        __state = (__state & ~(15u << 4 * field)) | value << 4 * field;
    }

    // With one level, all that the level of detail decides is which filter applies.
    constexpr bool __is_linear(float lod) const {
        bool minifies = __get(__lod_limit) ? __get(__lod_limit) == 1 : lod > 0;
        return __get(minifies ? __min : __mag);
    }

    constexpr void __set(coord value) { __put(__pixel, uint(value)); }
    constexpr void __set(filter value) { __put(__min, uint(value)), __put(__mag, uint(value)); }
    constexpr void __set(min_filter value) { __put(__min, uint(value)); }
    constexpr void __set(mag_filter value) { __put(__mag, uint(value)); }
    constexpr void __set(address value) {
        __put(__s, uint(value)), __put(__t, uint(value)), __put(__r, uint(value));
    }
    constexpr void __set(s_address value) { __put(__s, uint(value)); }
    constexpr void __set(t_address value) { __put(__t, uint(value)); }
    constexpr void __set(r_address value) { __put(__r, uint(value)); }
    constexpr void __set(border_color value) { __put(__border, uint(value)); }
    constexpr void __set(lod_clamp range) {
        __put(__lod_limit, range.__least > 0 ? 1 : range.__most <= 0 ? 2 : 0);
    }
    // These matter only to mipmaps, gradients and depth textures.
    constexpr void __set(mip_filter) {}
    constexpr void __set(max_anisotropy) {}
    constexpr void __set(compare_func) {}
};

} // namespace metal
