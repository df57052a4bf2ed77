// A dot product: each SIMD-group adds up its part, and one thread of each adds that to the total.

#include <stdio.h>
#include <stdlib.h>

#include <anymetal.h>

static const char *const SOURCE =
    "#include <metal_stdlib>\n"
    "using namespace metal;\n"
    "kernel void dot_product(device const int* a, device const int* b, device atomic_int* total,\n"
    "                        uint i [[thread_position_in_grid]]) {\n"
    "    int part = simd_sum(a[i] * b[i]);\n"
    "    if (simd_is_first()) atomic_fetch_add_explicit(total, part, memory_order_relaxed);\n"
    "}\n";

enum { COUNT = 1000 };

static void check(am_status status) {
    if (status != AM_OK) {
        fprintf(stderr, "%s\n", am_last_error()->message);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    int a[COUNT], b[COUNT], total = 0, expected = 0;
    for (int i = 0; i < COUNT; i++) {
        a[i] = i;
        b[i] = i % 7 - 2;
        expected += a[i] * b[i];
    }

    am_device *device;
    am_library *library;
    am_kernel *kernel;
    check(am_device_open(NULL, &device));
    check(am_library_compile(device, SOURCE, NULL, &library));
    check(am_kernel_create(library, "dot_product", NULL, 0, &kernel));

    const am_kernel_info *info;
    check(am_kernel_get_info(kernel, &info));
    for (size_t i = 0; i < info->parameter_count; i++) {
        const am_parameter *parameter = info->parameters[i];
        printf("%s is %s\n", parameter->name, parameter->writable ? "written" : "read");
    }

    am_value arguments[] = {AM_ARRAY(a, COUNT), AM_ARRAY(b, COUNT), AM_ARRAY(&total, 1)};
    check(am_kernel_run(kernel, am_grid_threads(COUNT), arguments, 3));
    printf("total = %d\n", total);

    am_kernel_release(kernel);
    am_library_release(library);
    am_device_release(device);
    return total == expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
