// The product of two operands, added to the elements of a tile that this thread holds.
//
// It goes in steps of 8 along the inner dimension, and each step is a grid of products of 8 x 8
// tiles, which are one operation in the IR. An operand gives its factors for a step. On a GPU,
// steps that lie wholly inside both operands go in *blocks*, whose loads are wide and all in flight
// together.
#pragma once

#include <detail/fragments.h>
#include <detail/tensor_view.h>

namespace __am::products {

// One lane's factor in one step.
struct factor {
    int step;
    int inner;     // Its place along the inner dimension.
    int outer;     // Its row of the left operand, or its column of the right one.
    int strip;     // The band or the fragment that holds that,
    int neighbour; // and its place among the lane's neighbours.
};

// Bytes go by way of half, which holds them exactly, so that tensor cores can take them.
template <class T> METAL_FUNC float widened(T value) {
    if constexpr (sizeof(T) == 1) return half(value);
    else return value;
}

// What `relaxed_precision` allows, and tensor cores need: a float with ten bits of fraction. Safe
// math keeps every bit.
METAL_FUNC uint kept_bits(bool is_relaxed) {
    return __AM_FAST_MATH__ && is_relaxed && __am_has_native_math() ? ~0x1FFFu : ~0u;
}

template <class T> METAL_FUNC float widened(T value, bool is_relaxed) {
    if constexpr (__is_same(T, float))
        return as_type<float>(as_type<uint>(value) & kept_bits(is_relaxed));
    else return widened(value);
}

// A matrix in memory. `is_inner_first` says which of its dimensions is the inner one.
template <class T, bool IsScaled, class Index> struct stored_operand {
    static constexpr bool is_cooperative = false, has_blocks = !IsScaled;

    tensor_view<Index, 2> view;
    bool is_inner_first;
    int depth;
    bool is_relaxed;

    int inner_extent() const { return view.extents(is_inner_first ? 0 : 1); }
    Index outer_extent() const { return view.extents(is_inner_first ? 1 : 0); }

    scalars<Index, 2> indices(Index inner, Index outer) const {
        return {is_inner_first ? inner : outer, {is_inner_first ? outer : inner}};
    }

    template <bool IsLeft> float get(factor wanted) const {
        auto at = indices(wanted.inner, wanted.outer);
        return widened(view.template load<T, IsScaled>(at, wanted.inner < depth), is_relaxed);
    }

    // How far blocks may go, for a tile with this many rows or columns. Neighbours in memory must
    // be all inside or all outside.
    int block_depth(int outers) const {
        return outer_extent() >= (is_inner_first ? 1 : outers) ? metal::min(depth, inner_extent())
                                                               : 0;
    }

    // The element `ahead` places along the inner dimension from another, within `block_depth`.
    float get_in_block(int inner, int ahead, int outer) const {
        Index nearest =
            is_inner_first ? metal::min(Index(outer), Index(outer_extent() - 1)) : Index(outer);
        long place =
            view.place(indices(inner, nearest)) + view.distance(indices(ahead, 0), view.strides);
        auto value = formats::element_at<T>(view.start, place);
        if constexpr (__is_same(decltype(value), float)) {
            // One mask for a row serves both to clear it and to cut its fractions.
            uint kept = nearest == outer ? kept_bits(is_relaxed) : 0;
            return as_type<float>(as_type<uint>(value) & kept);
        } else {
            return widened(nearest == outer ? value : decltype(value)(0));
        }
    }
};

// A matrix that the lanes of one SIMD-group hold.
template <class T> struct cooperative_operand {
    static constexpr bool is_cooperative = true, has_blocks = false;

    const T* elements;
    tile_layout layout;
    bool is_inner_first;
    int depth;
    bool is_relaxed;

    int inner_extent() const { return is_inner_first ? layout.columns : layout.rows; }

    // Every lane that reads from one source must be sent the same element, so each of the
    // candidates is sent in turn: those of two bands, and `count` neighbours from `first`.
    T exchange(int row, int column, int pair, int fragment, int first, int count) const {
        uint lane = (row & 4) << 2 | (row & 3) << 1 | (column & 8) | (column & 4) >> 2;
        T found = 0;
#pragma unroll
        for (int candidate = 0; candidate < 8; candidate++) {
            int band = 2 * pair + candidate / 4, neighbour = first + candidate % 4;
            if (band >= layout.bands || candidate % 4 >= count) continue;
            T sent =
                lanes::read_scalar<32>(elements[layout.element(band, fragment, neighbour)], lane);
            found = row >> 3 == band & (column & 3) == neighbour ? sent : found;
        }
        return found;
    }

    template <bool IsLeft> float get(factor wanted) const {
        auto [step, inner, outer, strip, neighbour] = wanted;
        T found = IsLeft && is_inner_first
                      ? elements[layout.element(strip, step / 2, step % 2 * 2 + neighbour)]
                  : IsLeft         ? exchange(inner, outer, step / 2, strip / 2, 0, 4)
                  : is_inner_first ? exchange(outer, inner, strip, step / 2, step % 2 * 2, 2)
                                   : exchange(inner, outer, step / 2, strip, neighbour, 1);
        return widened(depth % 16 == 0 || inner < depth ? found : T(0), is_relaxed);
    }
};

// The most bands and fragments whose sums are kept at once.
constexpr constant int panel = 4;

template <class Sum, class Left, class Right> struct product {
    static constexpr bool has_cooperative_input = Left::is_cooperative || Right::is_cooperative;
    using total = metal::conditional_t<__is_integral(Sum), int, float>;

    tile_layout layout;
    Left left;
    Right right;
    int block_size = 32;

    // The order of the terms is ours to choose. A left fragment's columns are two tiles as they lie
    // if each tile takes every other pair, and a lane's factors for two steps are then neighbours.
    static int interleaved(int step, uint place) {
        return step / 2 * 16 + place / 2 * 4 + step % 2 * 2 + place % 2;
    }
    static int inner(int step, uint place) {
        return has_cooperative_input ? interleaved(step, place) : 8 * step + place;
    }
    static int steps_for(int depth) {
        return has_cooperative_input ? (depth + 15) / 16 * 2 : (depth + 7) / 8;
    }

    // Eight products of bytes fit a float's digits, but a longer sum may not.
    static total add_terms(total sum, float a0, float a1, float b) {
        if constexpr (__is_integral(Sum))
            return sum + int(tiles::__am_element_of_product(a0, a1, b, 0));
        else return tiles::__am_element_of_product(a0, a1, b, sum);
    }

    void add_step(total (&totals)[panel][4 * panel], int step, int first_band,
                  int first_fragment) const {
        float lefts[2 * panel], rights[4 * panel];
#pragma unroll
        for (int j = 0; j < 4 * panel; j++) {
            int fragment = first_fragment + j / 4;
            if (fragment >= layout.fragments) continue;
            rights[j] =
                right.template get<false>({step, inner(step, tiles::own_row()),
                                           layout.column(fragment, j % 4), fragment, j % 4});
        }
#pragma unroll
        for (int i = 0; i < 2 * panel; i++) {
            int band = first_band + i / 2;
            if (band >= layout.bands) continue;
            lefts[i] = left.template get<true>(
                {step, inner(step, tiles::own_column() + i % 2), layout.row(band), band, i % 2});
        }
        add_products(totals, lefts, rights, first_band, first_fragment);
    }

    void add_products(total (&totals)[panel][4 * panel], const float* lefts, const float* rights,
                      int first_band, int first_fragment) const {
#pragma unroll
        for (int i = 0; i < panel; i++) {
            if (first_band + i >= layout.bands) continue;
#pragma unroll
            for (int j = 0; j < 4 * panel; j++) {
                if (first_fragment + j / 4 >= layout.fragments) continue;
                totals[i][j] = add_terms(totals[i][j], lefts[2 * i], lefts[2 * i + 1], rights[j]);
            }
        }
    }

    // Two columns of a fragment for one step of the block that begins at `start`. Where rows lie
    // along the inner dimension, the tile is read as it lies and then transposed, which tensor
    // cores undo.
    float2 right_pair(int start, int step, int fragment, int pair) const {
        if (!right.is_inner_first) {
            int inner = start + interleaved(0, tiles::own_row()), ahead = interleaved(step, 0);
            return {right.get_in_block(inner, ahead, layout.column(fragment, 2 * pair)),
                    right.get_in_block(inner, ahead, layout.column(fragment, 2 * pair + 1))};
        }
        int column = layout.column_across(fragment, interleaved(pair, tiles::own_row()));
        float2 along = pair_along(right, start, step, column);
        return {tiles::__am_tile_transpose(along.x, along.y, 0),
                tiles::__am_tile_transpose(along.x, along.y, 1)};
    }

    template <class Operand>
    static float2 pair_along(const Operand& operand, int start, int step, int outer) {
        int inner = start + 2 * tiles::own_column(), ahead = interleaved(step, 0);
        return {operand.get_in_block(inner, ahead, outer),
                operand.get_in_block(inner, ahead + 1, outer)};
    }

    void add_block_step(total (&totals)[panel][4 * panel], int start, int step, int first_band,
                        int first_fragment) const {
        float lefts[2 * panel], rights[4 * panel];
#pragma unroll
        for (int i = 0; i < panel; i++) {
            if (first_band + i >= layout.bands) continue;
            float2 pair = pair_along(left, start, step, layout.row(first_band + i));
            lefts[2 * i] = pair.x, lefts[2 * i + 1] = pair.y;
        }
#pragma unroll
        for (int j = 0; j < 2 * panel; j++) {
            if (first_fragment + j / 2 >= layout.fragments) continue;
            float2 pair = right_pair(start, step, first_fragment + j / 2, j % 2);
            rights[2 * j] = pair.x, rights[2 * j + 1] = pair.y;
        }
        add_products(totals, lefts, rights, first_band, first_fragment);
    }

    // Gives the number of steps that it made.
    int add_blocks(total (&totals)[panel][4 * panel], int band, int fragment) const {
        if constexpr (Left::has_blocks && Right::has_blocks) {
            if (!__am_has_native_math()) return 0;
            int depth =
                metal::min(left.block_depth(layout.rows), right.block_depth(layout.columns));
            int start = 0;
#pragma nounroll
            for (; depth - start >= block_size; start += block_size) {
                add_block_step(totals, start, 0, band, fragment);
                add_block_step(totals, start, 1, band, fragment);
                if (block_size == 16) continue;
                add_block_step(totals, start, 2, band, fragment);
                add_block_step(totals, start, 3, band, fragment);
            }
            return start / 8;
        }
        return 0;
    }

    // Calls `visit` with each total of a panel and the number of its element.
    template <class Visit>
    void for_each(total (&totals)[panel][4 * panel], int first_band, int first_fragment,
                  Visit visit) const {
#pragma unroll
        for (int at = 0; at < 4 * panel * panel; at++) {
            int i = at / (4 * panel), j = at % (4 * panel);
            int band = first_band + i, fragment = first_fragment + j / 4;
            if (band < layout.bands && fragment < layout.fragments) {
                visit(totals[i][j], layout.element(band, fragment, j % 4));
            }
        }
    }

    void together(Sum* sums, int steps, bool accumulates) const {
        int panels_across = (layout.fragments + panel - 1) / panel;
#pragma unroll
        for (int at = 0; at < (layout.bands + panel - 1) / panel * panels_across; at++) {
            int band = at / panels_across * panel, fragment = at % panels_across * panel;
            total totals[panel][4 * panel];
            for_each(totals, band, fragment, [&](total& own, int element) {
                own = accumulates ? total(sums[element]) : 0;
            });
            if constexpr (has_cooperative_input) {
#pragma unroll
                for (int step = 0; step < steps; step++) add_step(totals, step, band, fragment);
            } else {
#pragma nounroll
                for (int step = add_blocks(totals, band, fragment); step < steps; step++) {
                    add_step(totals, step, band, fragment);
                }
            }
            for_each(totals, band, fragment,
                     [&](total own, int element) { sums[element] = Sum(own); });
        }
    }

    void alone(Sum* sums, int steps, bool accumulates) const {
        for (int element = 0; element < layout.capacity(); element++) {
            total sum = accumulates ? total(sums[element]) : 0;
            for (int k = 0; k < 8 * steps; k++) {
                float a = left.template get<true>({k / 8, k, layout.row_of(element)});
                float b = right.template get<false>({k / 8, k, layout.column_of(element)});
                if constexpr (__is_integral(Sum)) sum += int(a * b);
                else sum = __builtin_elementwise_fma(a, b, sum);
            }
            sums[element] = Sum(sum);
        }
    }
};

// A `depth` that is not positive is the shorter of the operands' inner extents.
template <bool IsAlone, class Sum, class Left, class Right>
METAL_FUNC void multiply(tile_layout layout, Sum* sums, Left left, Right right, int depth,
                         bool accumulates, bool is_relaxed) {
    int block_size = depth > 0 && depth % 32 != 0 ? 16 : 32;
    if (depth <= 0) depth = metal::min(left.inner_extent(), right.inner_extent());
    left.depth = right.depth = depth;
    left.is_relaxed = right.is_relaxed = is_relaxed && !IsAlone;
    product<Sum, Left, Right> all = {layout, left, right, block_size};
    layout.require_all_threads();
    if constexpr (IsAlone) all.alone(sums, all.steps_for(depth), accumulates);
    else all.together(sums, all.steps_for(depth), accumulates);
}

} // namespace __am::products
