// Buffers, and the built-in operations on them.

#include "harness.h"

TEST(buffers_are_read_written_and_viewed) {
    am_buffer *x = new_buffer(AM_UINT, SHAPE(2, 2), (uint32_t[]){1, 2, 3, 4}), *row;
    const am_buffer_info *info;
    OK(am_buffer_get_info(x, &info));
    CHECK(info->scalar == AM_UINT && info->size == 16 && info->rank == 2 && info->shape[1] == 2);

    OK(am_buffer_write(x, 4, &(uint32_t){20}, 4));
    OK(am_buffer_view(x, 8, AM_UINT, SHAPE(2), &row));
    OK(RUN("increment", am_grid_threads(2), am_value_buffer(row)));
    HOLDS(x, uint32_t, 1, 20, 4, 5);
    am_buffer_release(row);

    char room[16];
    REFUSED(am_buffer_read(x, 4, room, 16), "16 bytes at offset 4");
    REFUSED(am_buffer_view(x, SIZE_MAX, AM_UINT, SHAPE(2), &row), "not within");
    REFUSED(am_buffer_view(x, 1, AM_UINT, SHAPE(2), &row), "aligned");
    am_buffer_release(x);
}

TEST(numbers_are_narrowed_if_they_fit) {
    uint16_t halves[3];
    OK(am_convert_numbers(AM_DOUBLE, (double[]){1, -0.5, 65504}, 3, AM_HALF, halves));
    CHECK(halves[0] == 0x3c00 && halves[1] == 0xb800 && halves[2] == 0x7bff);
    int8_t bytes[2];
    OK(am_convert_numbers(AM_LONG, (int64_t[]){-128, 127}, 2, AM_CHAR, bytes));
    CHECK(bytes[0] == -128 && bytes[1] == 127);
    OK(am_convert_numbers(AM_LONG, NULL, 0, AM_CHAR, NULL));

    REFUSED(am_convert_numbers(AM_DOUBLE, &(double){65520}, 1, AM_HALF, halves), "does not fit");
    REFUSED(am_convert_numbers(AM_DOUBLE, &(double){1.5}, 1, AM_CHAR, bytes), "does not fit");
    REFUSED(am_convert_numbers(AM_ULONG, &(uint64_t){~0ull}, 1, AM_CHAR, bytes), "does not fit");
    REFUSED(am_convert_numbers(AM_FLOAT, &(float){1}, 1, AM_HALF, halves), "AM_DOUBLE");
    REFUSED(am_convert_numbers(AM_LONG, NULL, 1, AM_CHAR, bytes), "source is NULL");
    REFUSED(am_convert_numbers(AM_LONG, &(int64_t){1}, 1, AM_CHAR, NULL), "destination is NULL");
    REFUSED(am_convert_numbers(AM_LONG, &(int64_t){1}, SIZE_MAX, AM_CHAR, bytes), "cannot have");
}

static void count_release(void *count) { ++*(int *)count; }

TEST(wrapped_memory_is_given_back_once) {
    static _Alignas(16384) uint32_t memory[4096];
    int releases = 0;
    am_buffer *x;
    OK(am_buffer_wrap(device, AM_UINT, SHAPE(4096), memory, count_release, &releases, &x));
    OK(RUN("increment", ONE, am_value_buffer(x)));
    CHECK(memory[0] == 1 && releases == 0);
    am_buffer_release(x);
    CHECK(releases == 1);

    REFUSED(am_buffer_wrap(device, AM_UINT, SHAPE(1), NULL, count_release, &releases, &x), "NULL");
    CHECK(releases == 2);
}

TEST(operations_work_element_by_element) {
    am_buffer *x = new_buffer(AM_FLOAT, SHAPE(3), (float[]){1, 2, 3}), *y, *whole;
    OK(am_ops_binary(AM_MULTIPLY, am_value_buffer(x), am_value_buffer(x), NULL, &y));
    HOLDS(y, float, 1, 4, 9);
    OK(am_ops_binary(AM_SUBTRACT, am_value_float(0.5), am_value_buffer(y), y, NULL));
    OK(am_ops_unary(AM_NEGATE, y, y, NULL));
    HOLDS(y, float, 0.5, 3.5, 8.5);
    OK(am_ops_cast(y, AM_INT, NULL, &whole));
    HOLDS(whole, int32_t, 0, 3, 8);

    am_value total;
    OK(am_ops_fill(whole, am_value_int(-2)));
    OK(am_ops_sum(whole, &total));
    CHECK(total.kind == AM_VALUE_INT && total.integer == -6);
    OK(am_ops_sum(y, &total));
    CHECK(total.kind == AM_VALUE_FLOAT && total.real == 12.5);

    REFUSED(am_ops_unary(AM_SQRT, x, NULL, NULL), "lost");
    am_buffer_release(whole);
    am_buffer_release(y);
    am_buffer_release(x);
}

TEST(a_product_checks_both_shapes) {
    am_buffer *a = new_buffer(AM_FLOAT, SHAPE(2, 3), (float[]){1, 2, 3, 4, 5, 6});
    am_buffer *b = new_buffer(AM_FLOAT, SHAPE(3, 2), (float[]){1, 0, 0, 1, 1, 1}), *product;
    OK(am_ops_matmul(a, b, NULL, &product));
    HOLDS(product, float, 4, 5, 10, 11);
    REFUSED(am_ops_matmul(a, product, a, NULL), "(2, 3)", "(2, 2)");
    am_buffer_release(product);
    am_buffer_release(b);
    am_buffer_release(a);
}
