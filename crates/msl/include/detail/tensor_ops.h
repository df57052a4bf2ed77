// `mpp::tensor_ops`: products and convolutions of tensors.
#pragma once

#include <detail/cooperative_tensor.h>
#include <metal_limits>

namespace __am::mpp::tensor_ops {

template <class T> constexpr constant T dynamic_length_v = T(-1);

struct matmul2d_descriptor {
    enum class mode { multiply, multiply_accumulate };

    int m, n, k;
    bool transpose_left, transpose_right, relaxed_precision;
    mode matmul_mode;

    constexpr matmul2d_descriptor(int m, int n, int k = dynamic_length_v<int>,
                                  bool transpose_left = false, bool transpose_right = false,
                                  bool relaxed_precision = false, mode matmul_mode = mode::multiply)
        : m(m), n(n), k(k), transpose_left(transpose_left), transpose_right(transpose_right),
          relaxed_precision(relaxed_precision), matmul_mode(matmul_mode) {}
};

enum class convolution2d_activation_layout { nhwc };
enum class convolution2d_weights_layout { hwio };

struct convolution2d_descriptor {
    enum class mode { multiply, multiply_accumulate };

    int4 destination_dimensions, source_dimensions;
    int2 kernel_dimensions;
    convolution2d_activation_layout activation_layout;
    convolution2d_weights_layout weights_layout;
    int2 strides, dilations;
    int groups;
    bool relaxed_precision;
    mode conv2d_mode;

    constexpr convolution2d_descriptor(int4 destination, int4 source, int2 window,
                                       convolution2d_activation_layout activation_layout = {},
                                       convolution2d_weights_layout weights_layout = {},
                                       int2 strides = 1, int2 dilations = 1, int groups = 1,
                                       bool relaxed_precision = false,
                                       mode conv2d_mode = mode::multiply)
        : destination_dimensions(destination), source_dimensions(source), kernel_dimensions(window),
          activation_layout(activation_layout), weights_layout(weights_layout), strides(strides),
          dilations(dilations), groups(groups), relaxed_precision(relaxed_precision),
          conv2d_mode(conv2d_mode) {}

    constexpr products::window __window(int2 offsets = 0) const {
        return {destination_dimensions, kernel_dimensions, strides, dilations, offsets,
                source_dimensions.x};
    }
};

template <class Element, class Index, auto Layout>
using __cooperative = metal::__tensors::cooperative_tensor<
    Element, metal::__tensors::dextents<Index, Layout.rank>, metal::__tensors::__layout<Layout>>;

template <class Operand>
METAL_FUNC auto __operand(const Operand& matrix, bool is_inner_first) {
    using T = typename Operand::value_type;
    static_assert(Operand::get_rank() == 2, "an operand of matmul2d has two dimensions");
    static_assert(sizeof(T) == 1 || __is_floating_point(T),
                  "an operand of matmul2d holds floats, bytes or a narrower format");
    if constexpr (metal::__tensors::is_cooperative_tensor_v<Operand>) {
        static_assert(Operand::__layout().tile.groups == 1,
                      "a cooperative tensor is an input only with execution_simdgroup");
        return products::cooperative_operand<T>{matrix.__elements, matrix.__layout().tile,
                                                is_inner_first};
    } else {
        return products::stored_operand<T, Operand::__is_scaled, typename Operand::index_type>{
            matrix.__view(), is_inner_first};
    }
}

// Calls `add` with this thread's elements of the destination, which may be in memory.
template <auto Layout, class Destination, class Add>
METAL_FUNC void __into(Destination& destination, bool accumulates, Add add) {
    using T = typename Destination::value_type;
    if constexpr (metal::__tensors::is_cooperative_tensor_v<Destination>) {
        static_assert(__is_same(typename Destination::layout, metal::__tensors::__layout<Layout>),
                      "the destination belongs to an operation of another size or scope");
        add(destination.__elements);
    } else {
        static_assert(Destination::get_rank() == Layout.rank, "the destination has the wrong rank");
        T sums[Layout.capacity()];
        if (accumulates) layouts::load<T, false>(Layout, sums, destination.__view(), false);
        add(sums);
        // The destination may be an input, which the other lanes must have read.
        if (Layout.tile.groups > 0) __am_simdgroup_barrier();
        layouts::store<T>(Layout, sums, destination.__view());
    }
}

template <matmul2d_descriptor Shape, class Scope, class...> struct matmul2d {
    static_assert(Shape.m > 0 && Shape.n > 0, "a product needs a constant M and N");

    static constexpr layouts::matrix __result = {tile_layout(Shape.m, Shape.n, Scope::__groups)};

    template <class Left, class Right, class Destination>
    void run(const Left& left, const Right& right, Destination&& destination) const {
        constexpr bool accumulates =
            Shape.matmul_mode == matmul2d_descriptor::mode::multiply_accumulate;
        static_assert(__fits<true, Left>() && __fits<false, Right>(),
                      "a cooperative input must have the size that the descriptor gives it");
        __into<__result>(destination, accumulates, [&](auto* sums) {
            products::multiply<Scope::__groups == 0>(
                __result.tile, sums, __operand(left, !Shape.transpose_left),
                __operand(right, Shape.transpose_right), Shape.k, accumulates,
                Shape.relaxed_precision);
        });
    }

    template <class Left, class Right, class Element, class Index = int>
    auto get_destination_cooperative_tensor() const {
        return __cooperative<Element, Index, __result>();
    }
    template <class Left, class Right, class Element, class Index = int>
    auto get_row_reduction_destination_cooperative_tensor() const {
        return __cooperative<Element, Index, layouts::reduced{__result.tile, true}>();
    }
    template <class Left, class Right, class Element, class Index = int>
    auto get_column_reduction_destination_cooperative_tensor() const {
        return __cooperative<Element, Index, layouts::reduced{__result.tile, false}>();
    }

    // Given the result of another product, these copy it.
    template <class Left, class Right, class Element, class Index = int, class... Source>
    auto get_left_input_cooperative_tensor(const Source&... source) const {
        return __input<true, Left, Index>(source...);
    }
    template <class Left, class Right, class Element, class Index = int, class... Source>
    auto get_right_input_cooperative_tensor(const Source&... source) const {
        return __input<false, Right, Index>(source...);
    }
    template <class Left, class Right, class Element, class Index = int, class Source>
    bool is_compatible_as_left_input(const Source&) const {
        return __fits<true, Source>();
    }
    template <class Left, class Right, class Element, class Index = int, class Source>
    bool is_compatible_as_right_input(const Source&) const {
        return __fits<false, Source>();
    }

    // An input keeps the shape that it has before it is transposed.
    template <bool IsLeft> static constexpr layouts::matrix __input_layout() {
        int rows = IsLeft ? Shape.m : Shape.k, columns = IsLeft ? Shape.k : Shape.n;
        bool is_transposed = IsLeft ? Shape.transpose_left : Shape.transpose_right;
        return {tile_layout(is_transposed ? columns : rows, is_transposed ? rows : columns, 1)};
    }

    template <bool IsLeft, class Operand> static constexpr bool __fits() {
        if constexpr (!metal::__tensors::is_cooperative_tensor_v<Operand>) return true;
        else {
            return Scope::__groups == 1 &&
                   __is_same(typename Operand::layout,
                             metal::__tensors::__layout<__input_layout<IsLeft>()>);
        }
    }

    template <bool IsLeft, class Element, class Index, class... Source>
    static auto __input(const Source&... source) {
        static_assert(Scope::__groups == 1 && Shape.k > 0,
                      "a cooperative input needs execution_simdgroup and a constant K");
        __cooperative<Element, Index, __input_layout<IsLeft>()> input;
        if constexpr (!(__fits<IsLeft, Source>() && ...)) {
            __am_trap_tensor_iterator();
        } else if constexpr (sizeof...(Source) == 1) {
#pragma unroll
            for (int i = 0; i < input.get_capacity(); i++)
                input[i] = __am_convert<Element>(source[i]...);
        }
        return input;
    }
};

template <convolution2d_descriptor Shape, class Scope, class...> struct convolution2d {
    static_assert(Shape.groups == 1, "a convolution with groups is not supported");
    static_assert(Scope::__groups > 0, "a convolution runs on whole SIMD-groups");
    static_assert(Shape.destination_dimensions.x > 0 && Shape.destination_dimensions.y > 0 &&
                      Shape.destination_dimensions.z > 0 && Shape.destination_dimensions.w > 0,
                  "a convolution needs constant destination dimensions");

    static constexpr layouts::pixels __result = {Shape.__window().layout(Scope::__groups),
                                                 {Shape.destination_dimensions, 0, 0, 0, 0, 0}};
    int2 __offsets = 0;

    void set_offsets(int2 offsets) { __offsets = offsets; }

    template <class Activations, class Weights, class Destination>
    void run(const Activations& activations, const Weights& weights,
             Destination&& destination) const {
        constexpr bool accumulates =
            Shape.conv2d_mode == convolution2d_descriptor::mode::multiply_accumulate;
        __into<__result>(destination, accumulates, [&](auto* sums) {
            products::convolve<typename Activations::value_type, typename Weights::value_type>(
                Shape.__window(__offsets), Scope::__groups, sums, activations.__view(),
                weights.__view(), accumulates);
        });
    }

    template <class Activations, class Weights, class Element, class Index = int>
    auto get_destination_cooperative_tensor() const {
        return __cooperative<Element, Index, __result>();
    }
};

enum class reduction_operation { sum, max, min };

template <class T> struct reduction_operation_identity {
    static constexpr T sum_identity = 0;
    static constexpr T max_identity = metal::numeric_limits<T>::lowest();
    static constexpr T min_identity = metal::numeric_limits<T>::max();
};

// The identity is taken in once, however many lanes hold a row.
template <class T>
METAL_FUNC void __reduce(layouts::reduced into, const T* elements, T* results,
                         reduction_operation how, T identity) {
    using Total = lanes::accumulator<T>;
    auto combine = [=](Total a, Total b) {
        return how == reduction_operation::sum ? a + b
               : how == reduction_operation::max ? metal::max(a, b)
                                                 : metal::min(a, b);
    };
    const tile_layout& tile = into.tile;
    Total neutral = how == reduction_operation::sum ? 0 : Total(identity);
    tile.require_all_threads();
#pragma unroll
    for (int result = 0; result < into.capacity(); result++) {
        Total total = neutral;
#pragma unroll
        for (int i = 0; i < (into.is_by_row ? 4 * tile.fragments : tile.bands); i++) {
            int element = into.is_by_row ? tile.element(result, i / 4, i % 4)
                                         : tile.element(i, result / 4, result % 4);
            bool counts =
                into.is_by_row ? tile.is_valid_column(i / 4, i % 4) : tile.is_valid_row(i);
            total = combine(total, counts ? Total(elements[element]) : neutral);
        }
        auto join = [&](uint bit) {
            total = combine(total, lanes::read_scalar<32>(total, __am_simd_lane() ^ bit));
        };
        if (into.is_by_row) join(1), join(8);
        else join(2), join(4), join(16);
        results[result] = T(combine(total, Total(identity)));
    }
}

template <bool IsByRow, class Source, class Destination>
METAL_FUNC void __reduce(const Source& source, Destination& destination, reduction_operation how,
                         typename Source::value_type identity) {
    static_assert(Source::__layout().tile.groups == 1, "a reduction needs execution_simdgroup");
    static_assert(Destination::__layout().is_by_row == IsByRow &&
                      Destination::template __maps_from<Source>(),
                  "the destination is not that of this reduction");
    __reduce({source.__layout().tile, IsByRow}, source.__elements, destination.__elements, how,
             identity);
}

template <class Source, class Destination>
METAL_FUNC void reduce_rows(const Source& source, Destination& destination,
                            reduction_operation how = reduction_operation::sum,
                            typename Source::value_type identity = 0) {
    __reduce<true>(source, destination, how, identity);
}

template <class Source, class Destination>
METAL_FUNC void reduce_columns(const Source& source, Destination& destination,
                               reduction_operation how = reduction_operation::sum,
                               typename Source::value_type identity = 0) {
    __reduce<false>(source, destination, how, identity);
}

template <class Source, class Destination>
METAL_FUNC bool is_iterator_compatible(const Source&, const Destination&) {
    return Destination::template __maps_from<Source>();
}

// Undocumented, but published kernels use it.
namespace __tensor_ops_detail {
template <class T> using __remove_addrspace_t = metal::remove_addrspace_t<T>;
}

} // namespace __am::mpp::tensor_ops

// User code may not name our own namespace, and its header counts as user code.
namespace metal {
namespace __primitives = __am::mpp;
}
