// Sampling and gathering. The arithmetic is done as written, so every device gives the same numbers.
#pragma once

#include <detail/texel.h>

namespace __am {

// The two texels around a coordinate along one axis, and the weight of the second.
struct texel_pair {
    uint first, second;
    float weight;
};

// Only a sampler from the host can have this mode.
constexpr constant uint mirror_clamp_to_edge = 5;

// An index that is left outside stands for the border.
METAL_FUNC uint address_texel(int index, int size, uint mode) {
    if (mode == uint(metal::address::clamp_to_zero) || mode == uint(metal::address::clamp_to_border)) {
        return index;
    }
    if (mode == uint(metal::address::repeat) || mode == uint(metal::address::mirrored_repeat)) {
        int period = mode == uint(metal::address::repeat) ? size : 2 * size;
        index %= period;
        index += index < 0 ? period : 0;
        return index < size ? index : period - 1 - index;
    }
    if (mode == mirror_clamp_to_edge) index = index < 0 ? ~index : index;
    return index < 0 ? 0 : index < size ? index : size - 1;
}

METAL_FUNC texel_pair texels_around(const metal::sampler& s, int axis, float coordinate, int offset,
                                    uint size, bool linear) {
    __AM_AS_WRITTEN
    float x = s.__get(s.__pixel) ? coordinate : coordinate * float(int(size));
    x = limit(x == x ? x : 0.0f, -0x1p30f, 0x1p30f) - (linear ? 0.5f : 0.0f);
    float whole = __builtin_floorf(x);
    int index = int(whole) + offset;
    uint mode = s.__get(axis);
    return {address_texel(index, size, mode), address_texel(index + 1, size, mode), x - whole};
}

// A texel with no weight has no effect, even if it is infinite.
METAL_FUNC float blend_channel(float a, float b, float weight) {
    __AM_AS_WRITTEN
    float blended = (1.0f - weight) * a + weight * b;
    return weight == 0.0f | a == b ? a : blended;
}

METAL_FUNC float4 blend_texels(float4 a, float4 b, float weight) {
    return float4(blend_channel(a.x, b.x, weight), blend_channel(a.y, b.y, weight),
                  blend_channel(a.z, b.z, weight), blend_channel(a.w, b.w, weight));
}

// The texels that one sample covers.
template <int Axes> struct footprint {
    texel_pair along[3] = {};
    metal::border_color border = metal::border_color::transparent_black;

    footprint(const texels& t, const metal::sampler& s, float3 at, int3 offset, uint layer, bool linear) {
        place<0>(s, at.x, offset.x, t.width, layer, linear);
        place<1>(s, at.y, offset.y, t.height, layer, linear);
        place<2>(s, at.z, offset.z, t.depth, layer, linear);
    }

    template <int Axis>
    void place(const metal::sampler& s, float at, int offset, uint size, uint layer, bool linear) {
        if constexpr (Axis < Axes) {
            along[Axis] = texels_around(s, Axis, at, offset, size, linear);
            if (s.__get(Axis) == uint(metal::address::clamp_to_border)) {
                border = metal::border_color(s.__get(s.__border));
            }
        } else if constexpr (Axis == Axes) {
            along[Axis].first = layer < size ? layer : size - 1;
        }
    }

    // Each of the low three bits of `Corner` chooses the second texel along an axis.
    template <class Wide, int Corner> metal::vec<Wide, 4> corner(const texels& t) const {
        return load_or_border<Wide>(t, Corner & 1 ? along[0].second : along[0].first,
                                    Corner & 2 ? along[1].second : along[1].first,
                                    Corner & 4 ? along[2].second : along[2].first, border);
    }

    template <int Left = Axes, int Corner = 0> float4 blended(const texels& t) const {
        if constexpr (Left == 0) {
            return corner<float, Corner>(t);
        } else {
            return blend_texels(blended<Left - 1, Corner>(t), blended<Left - 1, Corner | 1 << (Left - 1)>(t),
                                along[Left - 1].weight);
        }
    }
};

// Integers are never blended.
template <class Wide, int Axes>
METAL_FUNC metal::vec<Wide, 4> sample_texels(const texels& t, const metal::sampler& s, float3 at,
                                             int3 offset, uint layer, float lod) {
    bool linear = __is_same(Wide, float) && s.__is_linear(lod);
    footprint<Axes> covered(t, s, at, offset, layer, linear);
    if constexpr (__is_same(Wide, float)) {
        if (linear) return covered.blended(t);
    }
    return covered.template corner<Wide, 0>(t);
}

template <class Wide> METAL_FUNC Wide channel_of(metal::vec<Wide, 4> color, uint channel) {
    return channel == 0 ? color.x : channel == 1 ? color.y : channel == 2 ? color.z : color.w;
}

template <class Wide>
METAL_FUNC metal::vec<Wide, 4> gather_texels(const texels& t, const metal::sampler& s, float2 at,
                                             int2 offset, uint layer, uint channel) {
    footprint<2> covered(t, s, float3(at.x, at.y, 0), int3(offset.x, offset.y, 0), layer, true);
    return metal::vec<Wide, 4>(channel_of(covered.template corner<Wide, 2>(t), channel),
                               channel_of(covered.template corner<Wide, 3>(t), channel),
                               channel_of(covered.template corner<Wide, 1>(t), channel),
                               channel_of(covered.template corner<Wide, 0>(t), channel));
}

} // namespace __am
