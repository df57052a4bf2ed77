// MLX's complex numbers.

template <typename T> struct complex_t;

template <typename T> constant constexpr bool is_complex_v = false;
template <typename T> constant constexpr bool is_complex_v<complex_t<T>> = true;

namespace mlx_helpers {

template <typename T>
using if_real = enable_if_t<!is_complex_v<T> && is_convertible_v<T, float>, bool>;

} // namespace mlx_helpers

// A number becomes the real part, and the real part a number.
#define CONVERSIONS(space)                                                                                \
    template <typename U, mlx_helpers::if_real<U> = true>                                                 \
    constexpr complex_t(U x) space : real(T(x)), imag(T(0)) {}                                            \
    template <typename U> constexpr complex_t(complex_t<U> z) space : real(T(z.real)), imag(T(z.imag)) {} \
    constexpr complex_t(vec<T, 2> parts) space : real(parts.x), imag(parts.y) {}                          \
    constexpr complex_t(T x, T y) space : real(x), imag(y) {}                                             \
    template <typename U, mlx_helpers::if_real<U> = true> constexpr operator U() const space {            \
        return U(real);                                                                                   \
    }                                                                                                     \
    constexpr operator vec<T, 2>() const space { return vec<T, 2>(real, imag); }

template <typename T> struct complex_t {
    using value_type = T;
    T real, imag;

    constexpr complex_t() thread : real(T(0)), imag(T(0)) {}
    constexpr complex_t() threadgroup : real(T(0)), imag(T(0)) {}
    CONVERSIONS(thread)
    CONVERSIONS(threadgroup)
    CONVERSIONS(device)
    CONVERSIONS(constant)
};
#undef CONVERSIONS

using complex32_t = complex_t<half>;
using complex64_t = complex_t<float>;

namespace mlx_helpers {

inline float2 parts(complex64_t z) { return float2(z.real, z.imag); }

// As Python's %, whose result has the divisor's sign.
template <typename T> T floored_remainder(T x, T divisor) {
    const T rest = x - divisor * T(long(x / divisor));
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

} // namespace mlx_helpers

#define OPERATOR(Result, symbol) template <typename T> constexpr Result operator symbol(complex_t<T> a, complex_t<T> b)

OPERATOR(complex_t<T>, +) { return {a.real + b.real, a.imag + b.imag}; }
OPERATOR(complex_t<T>, -) { return {a.real - b.real, a.imag - b.imag}; }
OPERATOR(complex_t<T>, *) { return {a.real * b.real - a.imag * b.imag, a.imag * b.real + a.real * b.imag}; }
OPERATOR(complex_t<T>, /) {
    const complex_t<T> scaled = a * complex_t<T>(b.real, -b.imag);
    const T norm = b.real * b.real + b.imag * b.imag;
    return {scaled.real / norm, scaled.imag / norm};
}
OPERATOR(complex_t<T>, %) {
    return {mlx_helpers::floored_remainder(a.real, b.real), mlx_helpers::floored_remainder(a.imag, b.imag)};
}

// The real parts decide the order, and then the imaginary ones.
OPERATOR(bool, ==) { return a.real == b.real && a.imag == b.imag; }
OPERATOR(bool, <) { return a.real == b.real ? a.imag < b.imag : a.real < b.real; }
OPERATOR(bool, >) { return b < a; }
OPERATOR(bool, <=) { return a < b || a == b; }
OPERATOR(bool, >=) { return b <= a; }
#undef OPERATOR

template <typename T> constexpr complex_t<T> operator-(complex_t<T> z) { return {-z.real, -z.imag}; }

// Without these, the complex operand would be converted, and lose its imaginary part.
#define WITH_A_NUMBER(symbol)                                                                        \
    template <typename T, typename U, mlx_helpers::if_real<U> = true>                                \
    constexpr complex_t<T> operator symbol(complex_t<T> z, U x) { return z symbol complex_t<T>(x); } \
    template <typename T, typename U, mlx_helpers::if_real<U> = true>                                \
    constexpr complex_t<T> operator symbol(U x, complex_t<T> z) { return complex_t<T>(x) symbol z; }
WITH_A_NUMBER(+) WITH_A_NUMBER(-) WITH_A_NUMBER(*) WITH_A_NUMBER(/)
#undef WITH_A_NUMBER

#define ADD_TO(space)                                                                                  \
    template <typename T> space complex_t<T>& operator+=(space complex_t<T>& sum, complex_t<T> term) { \
        sum.real += term.real;                                                                         \
        sum.imag += term.imag;                                                                         \
        return sum;                                                                                    \
    }
ADD_TO(thread) ADD_TO(threadgroup) ADD_TO(device)
#undef ADD_TO
