// What SIMD-group and quad functions share. Both act on a run of Width consecutive lanes.
#pragma once

#include <detail/lift.h>

extern "C" {
uint __am_simd_lane();
uint __am_simd_ballot(bool);
uint __am_simd_shuffle(uint value, uint lane);
}

namespace __am::lanes {

template <uint Width> METAL_FUNC uint position() { return __am_simd_lane() & (Width - 1); }

template <uint Width> METAL_FUNC uint ballot(bool condition) {
    return __am_simd_ballot(condition) >> (__am_simd_lane() & -Width) & ~0u >> (32 - Width);
}

// The value in the lane at a position, modulo Width, of the caller's run.
template <uint Width, class T> METAL_FUNC T read_scalar(T value, uint position) {
    uint lane = Width == 32 ? position : (__am_simd_lane() & -Width) | (position & (Width - 1));
    if constexpr (sizeof(T) == 8) {
        ulong low = __am_simd_shuffle(uint(value), lane);
        return T(ulong(__am_simd_shuffle(uint(value >> 32), lane)) << 32 | low);
    } else {
        using Narrow = metal::conditional_t<sizeof(T) == 2, ushort, uchar>;
        using Bits = metal::conditional_t<sizeof(T) == 4, uint, Narrow>;
        return __builtin_bit_cast(T,
                                  Bits(__am_simd_shuffle(__builtin_bit_cast(Bits, value), lane)));
    }
}

template <uint Width, class T> METAL_FUNC T read(T value, uint position) {
    return map<T, read_scalar<Width, element<T>>>(value, with_element<T, uint>(position));
}

// The same, except that past either end a lane keeps its own value.
template <uint Width, class T> METAL_FUNC T read_or_keep(T value, int offset) {
    uint own = position<Width>(), source = own + offset;
    return read<Width>(value, source < Width ? source : own);
}

// Rotates within segments. Each lane knows whether its value wraps round, and if so sends `fill`.
template <class T> METAL_FUNC T rotate_and_fill(T value, T fill, int offset, uint segment) {
    uint lane = __am_simd_lane(), inside = segment - 1;
    bool wraps = (lane & inside) - offset >= segment;
    return read<32>(wraps ? fill : value, (lane & ~inside) | ((lane + offset) & inside));
}

enum class operation { sum, product, min, max, bit_and, bit_or, bit_xor };

template <operation Operation, class T> METAL_FUNC T combine(T x, T y) {
    if constexpr (Operation == operation::sum) return x + y;
    else if constexpr (Operation == operation::product) return x * y;
    else if constexpr (Operation == operation::min) return __builtin_elementwise_min(x, y);
    else if constexpr (Operation == operation::max) return __builtin_elementwise_max(x, y);
    else if constexpr (Operation == operation::bit_and) return x & y;
    else if constexpr (Operation == operation::bit_or) return x | y;
    else return x ^ y;
}

// The type in which a T is reduced or scanned.
template <class T>
using accumulator = metal::conditional_t<__is_integral(T), decltype(+T()), float>;

// Combines the values of the active lanes before this one, and its own if Inclusive.
template <uint Width, operation Operation, bool Inclusive, class T> METAL_FUNC T scan(T value) {
    uint active = ballot<Width>(true), own = position<Width>();
    accumulator<T> identity = Operation == operation::product ? 1 : 0, total = value;
    if ((active & (active + 1)) == 0) {
        // Every lane before an active one is active, so the distance can double at each step.
        auto step = [&](uint reach) {
            auto combined = combine<Operation>(read_or_keep<Width>(total, -int(reach)), total);
            total = own >= reach ? combined : total;
        };
        step(1), step(2);
        if constexpr (Width == 32) step(4), step(8), step(16);
        if constexpr (Inclusive) return T(total);
        auto before = read_or_keep<Width>(total, -1);
        return T(own == 0 ? identity : before);
    }
    for (total = identity; active != 0; active &= active - 1) {
        uint source = __builtin_ctz(active);
        auto combined = combine<Operation, accumulator<T>>(total, read<Width>(value, source));
        total = source < own + Inclusive ? combined : total;
    }
    return T(total);
}

} // namespace __am::lanes

#define __AM_LANE_FUNCTION(kinds)                                                         \
    template <class A, class T = __am::checked<kinds, typename __am::shape<A>::unpacked>> \
    METAL_FUNC T

#define __AM_LANE_MOVE(name, kinds, ...) \
    __AM_LANE_FUNCTION(kinds) name(A data, ushort n) { return __am::lanes::__VA_ARGS__; }

#define __AM_LANE_FILL(name, width, kinds, sign)                                     \
    __AM_LANE_FUNCTION(kinds)                                                        \
    name(A data, __am::always<T> fill, ushort delta, ushort modulo = width) {        \
        return __am::lanes::rotate_and_fill<T>(data, fill, sign int(delta), modulo); \
    }

#define __AM_LANE_SCAN(name, width, kinds, how, inclusive)                                        \
    __AM_LANE_FUNCTION(kinds) name(A data) {                                                      \
        namespace lanes = __am::lanes;                                                            \
        return __am::map<T,                                                                       \
                         lanes::scan<width, lanes::operation::how, inclusive, __am::element<T>>>( \
            data);                                                                                \
    }

#define __AM_LANE_REDUCE(name, kinds, reduce, how)                                         \
    __AM_LANE_FUNCTION(kinds) name(A data) {                                               \
        namespace lanes = __am::lanes;                                                     \
        return __am::map<T, lanes::reduce<lanes::operation::how, __am::element<T>>>(data); \
    }

// Declares the functions whose names start with `prefix`. `reduce<Operation, T>` reduces scalars.
#define __AM_LANE_FUNCTIONS(prefix, width, Votes, kinds, reduce)                                   \
    class prefix##_vote {                                                                          \
    public:                                                                                        \
        using vote_t = Votes;                                                                      \
        METAL_FUNC explicit constexpr prefix##_vote(vote_t votes = 0) : __votes(votes) {}          \
        METAL_FUNC explicit constexpr operator vote_t() const { return __votes; }                  \
        METAL_FUNC constexpr bool all() const { return uint(~__votes) << (32 - width) == 0; }      \
        METAL_FUNC constexpr bool any() const { return uint(__votes) << (32 - width) != 0; }       \
                                                                                                   \
    private:                                                                                       \
        vote_t __votes;                                                                            \
    };                                                                                             \
    METAL_FUNC prefix##_vote prefix##_ballot(bool condition) {                                     \
        return prefix##_vote(__am::lanes::ballot<width>(condition));                               \
    }                                                                                              \
    METAL_FUNC prefix##_vote prefix##_active_threads_mask() { return prefix##_ballot(true); }      \
    METAL_FUNC bool prefix##_all(bool condition) {                                                 \
        return !__am::lanes::ballot<width>(!condition);                                            \
    }                                                                                              \
    METAL_FUNC bool prefix##_any(bool condition) { return __am::lanes::ballot<width>(condition); } \
    METAL_FUNC bool prefix##_is_first() {                                                          \
        return __builtin_ctz(__am::lanes::ballot<width>(true)) == __am::lanes::position<width>();  \
    }                                                                                              \
    __AM_LANE_FUNCTION(kinds) prefix##_broadcast_first(A data) {                                   \
        return __am::lanes::read<width, T>(data, __builtin_ctz(__am::lanes::ballot<width>(true))); \
    }                                                                                              \
    __AM_LANE_MOVE(prefix##_broadcast, kinds, read<width, T>(data, n))                             \
    __AM_LANE_MOVE(prefix##_shuffle, kinds, read<width, T>(data, n))                               \
    __AM_LANE_MOVE(prefix##_shuffle_xor, kinds, read<width, T>(data, __am_simd_lane() ^ n))        \
    __AM_LANE_MOVE(prefix##_shuffle_rotate_down, kinds,                                            \
                   read<width, T>(data, __am_simd_lane() + n))                                     \
    __AM_LANE_MOVE(prefix##_shuffle_rotate_up, kinds, read<width, T>(data, __am_simd_lane() - n))  \
    __AM_LANE_MOVE(prefix##_shuffle_down, kinds, read_or_keep<width, T>(data, n))                  \
    __AM_LANE_MOVE(prefix##_shuffle_up, kinds, read_or_keep<width, T>(data, -n))                   \
    __AM_LANE_FILL(prefix##_shuffle_and_fill_down, width, kinds, +)                                \
    __AM_LANE_FILL(prefix##_shuffle_and_fill_up, width, kinds, -)                                  \
    __AM_LANE_SCAN(prefix##_prefix_exclusive_product, width, kinds, product, false)                \
    __AM_LANE_SCAN(prefix##_prefix_exclusive_sum, width, kinds, sum, false)                        \
    __AM_LANE_SCAN(prefix##_prefix_inclusive_product, width, kinds, product, true)                 \
    __AM_LANE_SCAN(prefix##_prefix_inclusive_sum, width, kinds, sum, true)                         \
    __AM_LANE_REDUCE(prefix##_max, kinds, reduce, max)                                             \
    __AM_LANE_REDUCE(prefix##_min, kinds, reduce, min)                                             \
    __AM_LANE_REDUCE(prefix##_product, kinds, reduce, product)                                     \
    __AM_LANE_REDUCE(prefix##_sum, kinds, reduce, sum)                                             \
    __AM_LANE_REDUCE(prefix##_and, (kinds) & __am_any_size(__am::integers), reduce, bit_and)       \
    __AM_LANE_REDUCE(prefix##_or, (kinds) & __am_any_size(__am::integers), reduce, bit_or)         \
    __AM_LANE_REDUCE(prefix##_xor, (kinds) & __am_any_size(__am::integers), reduce, bit_xor)
