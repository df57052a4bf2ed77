// Reading and writing the texels of a texture, which lie row by row in an ordinary buffer.
//
// A kernel is built for the formats that it is given, so every test of the format folds away.
#pragma once

#include <detail/sampler.h>
#include <metal_pack>

namespace __am {

// The entry function fills this in. An array's layers lie along its last axis.
struct texels {
    device uchar* start = nullptr;
    uint width = 0, height = 0, depth = 0;
    uint format = 0;
};

// These take apart what `PixelFormat::code` puts together.
#define __am_channels(t) (t.format & 15)
#define __am_channel_bytes(t) (t.format >> 4 & 15)
#define __am_texel_encoding(t) texel_encoding(t.format >> 8 & 15)
#define __am_is_bgra(t) (t.format >> 12 != 0)
#define __am_holds(t, x, y, z) (x < t.width & y < t.height & z < t.depth)
#define __am_texel_bytes(t) (__am_channels(t) * __am_channel_bytes(t))
#define __am_texel_address(t, x, y, z) \
    (t.start + ulong((z * t.height + y) * t.width + x) * __am_texel_bytes(t))

enum class texel_encoding { unorm, snorm, srgb, real, integer };

METAL_FUNC encoding field_encoding(texel_encoding how) {
    return how == texel_encoding::srgb    ? encoding::srgb_unorm
           : how == texel_encoding::snorm ? encoding::snorm
                                          : encoding::unorm;
}

// A channel is in the low bits of `field`, and the others may be anything.
METAL_FUNC void decode_channel(float& value, uint field, uint bits, texel_encoding how, bool alpha) {
    if (how != texel_encoding::real) {
        value = unpack_field(field, field_encoding(how), bits, alpha);
    } else {
        value = bits == 16 ? float(__builtin_bit_cast(half, ushort(field))) : __am_float(field);
    }
}
METAL_FUNC void decode_channel(int& value, uint field, uint bits, texel_encoding, bool) {
    value = int(field << (32 - bits)) >> (32 - bits);
}
METAL_FUNC void decode_channel(uint& value, uint field, uint bits, texel_encoding, bool) {
    value = field << (32 - bits) >> (32 - bits);
}

METAL_FUNC uint encode_channel(float value, uint bits, texel_encoding how, bool alpha) {
    if (how != texel_encoding::real) return pack_field(value, field_encoding(how), bits, alpha);
    return bits == 16 ? uint(__builtin_bit_cast(ushort, half(value))) : __am_bits(value);
}
METAL_FUNC uint encode_channel(int value, uint bits, texel_encoding, bool) {
    int most = int(0x7fffffffu >> (32 - bits));
    return uint(value > most ? most : value < ~most ? ~most : value) & ~0u >> (32 - bits);
}
METAL_FUNC uint encode_channel(uint value, uint bits, texel_encoding, bool) {
    uint most = ~0u >> (32 - bits);
    return value > most ? most : value;
}

// Outside the texture, the channels that it has are zero.
template <class Wide>
METAL_FUNC metal::vec<Wide, 4> load_texel(const texels& t, uint x, uint y, uint z) {
    uint size = __am_texel_bytes(t), bits = 8 * __am_channel_bytes(t);
    uint r = 0, g = 0, b = 0, a = 0;
    if (__am_holds(t, x, y, z)) {
        const device uchar* texel = __am_texel_address(t, x, y, z);
        const device uint* words = (const device uint*)texel;
        r = size == 1 ? *texel : size == 2 ? *(const device ushort*)texel : words[0];
        if (size > 4) g = words[1];
        if (size > 8) b = words[2], a = words[3];
    }
    if (bits == 16) b = g, a = g >> 16, g = r >> 16;
    if (bits == 8) g = r >> 8, b = r >> 16, a = r >> 24;
    if (__am_is_bgra(t)) b = r, r >>= 16;

    metal::vec<Wide, 4> color(Wide(0), Wide(0), Wide(0), Wide(1));
    texel_encoding how = __am_texel_encoding(t);
    decode_channel(color.x, r, bits, how, false);
    if (__am_channels(t) > 1) decode_channel(color.y, g, bits, how, false);
    if (__am_channels(t) > 2) {
        decode_channel(color.z, b, bits, how, false);
        decode_channel(color.w, a, bits, how, true);
    }
    return color;
}

// Outside the texture, nothing is written.
template <class Wide>
METAL_FUNC void store_texel(const texels& t, uint x, uint y, uint z, metal::vec<Wide, 4> color) {
    uint size = __am_texel_bytes(t), bits = 8 * __am_channel_bytes(t);
    texel_encoding how = __am_texel_encoding(t);
    uint r = encode_channel(__am_is_bgra(t) ? color.z : color.x, bits, how, false);
    uint g = encode_channel(color.y, bits, how, false);
    uint b = encode_channel(__am_is_bgra(t) ? color.x : color.z, bits, how, false);
    uint a = encode_channel(color.w, bits, how, true);
    if (bits == 16) r |= g << 16, g = b | a << 16;
    if (bits == 8) r |= g << 8 | b << 16 | a << 24;
    if (!__am_holds(t, x, y, z)) return;

    device uchar* texel = __am_texel_address(t, x, y, z);
    device uint* words = (device uint*)texel;
    if (size == 1) *texel = uchar(r);
    if (size == 2) *(device ushort*)texel = ushort(r);
    if (size > 2) words[0] = r;
    if (size > 4) words[1] = g;
    if (size > 8) words[2] = b, words[3] = a;
}

// As `load_texel`, with the border's colour outside in the channels that the texture has.
template <class Wide>
METAL_FUNC metal::vec<Wide, 4> load_or_border(const texels& t, uint x, uint y, uint z,
                                              metal::border_color border) {
    metal::vec<Wide, 4> color = load_texel<Wide>(t, x, y, z);
    if (border != metal::border_color::transparent_black && !__am_holds(t, x, y, z)) {
        Wide grey = border == metal::border_color::opaque_white;
        color.x = grey;
        if (__am_channels(t) > 1) color.y = grey;
        if (__am_channels(t) > 2) color.z = grey, color.w = 1;
    }
    return color;
}

#undef __am_channels
#undef __am_channel_bytes
#undef __am_texel_encoding
#undef __am_is_bgra
#undef __am_holds
#undef __am_texel_bytes
#undef __am_texel_address

} // namespace __am
