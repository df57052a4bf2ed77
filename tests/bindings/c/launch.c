// Devices, compiling, reflection and arguments.

#include "harness.h"

TEST(the_library_has_the_headers_revision) {
    CHECK(am_revision() == AM_REVISION && strchr(am_version(), '.'));
}

TEST(devices_are_listed_and_described) {
    const am_device_list *list;
    const am_device_info *info;
    OK(am_devices(&list));
    CHECK(list->count > 0);

    am_device *first;
    OK(am_device_open(list->ids[0], &first));
    OK(am_device_get_info(first, &info));
    CHECK(strcmp(info->id, list->ids[0]) == 0 && *info->name && info->execution_width == 32);
    am_device_release(first);

    FAILS(am_device_open("cpy", &first), AM_ERROR_DEVICE, "`cpy`", "`cpu`");
    CHECK(first == NULL);
}

TEST(options_reach_the_compiler) {
    am_options *options;
    am_library *own;
    OK(am_options_create(&options));
    OK(am_options_define(options, "ANSWER", "6 * 7"));
    OK(am_options_set_language_version(options, "3.0"));
    OK(am_options_include_dir(options, getenv("KERNELS_FOLDER")));
    REFUSED(am_options_set_language_version(options, "three"), "three");
    OK(am_library_compile(
        device,
        "#include \"kernels.metal\"\n"
        "kernel void answer(device int* x) { x[0] = ANSWER; x[1] = __METAL_VERSION__; }",
        options, &own));

    int x[2] = {0};
    OK(run(own, "answer", ONE, VALUES(AM_ARRAY(x, 2))));
    CHECK(x[0] == 42 && x[1] == 300);
    am_library_release(own);
    am_options_release(options);
}

TEST(a_library_names_its_kernels) {
    const am_library_info *info;
    OK(am_library_get_info(library, &info));
    size_t found = 0;
    for (size_t i = 0; i < info->kernel_count; i++) found += !strcmp(info->kernel_names[i], "scale");
    CHECK(found == 1);

    am_kernel *kernel;
    REFUSED(am_kernel_create(library, "scael", NULL, 0, &kernel), "`scael`", "`scale`");
    REFUSED(am_kernel_create(library, "\xff", NULL, 0, &kernel), "name", "utf-8");
}

TEST(reflection_gives_parameters_and_layouts) {
    am_kernel *kernel = kernel_named("unpack");
    const am_kernel_info *info;
    const am_kernel_limits *limits;
    OK(am_kernel_get_info(kernel, &info));
    OK(am_kernel_get_limits(kernel, &limits));
    CHECK(strcmp(info->name, "unpack") == 0 && info->parameter_count == 2);
    CHECK(limits->execution_width == 32 && limits->static_threadgroup_memory == 0);

    const am_parameter *out = info->parameters[0], *body = info->parameters[1];
    CHECK(out->writable && out->element->scalar == AM_FLOAT && strstr(out->type_name, "float"));
    CHECK(!body->writable && body->index == 1 && body->kind == AM_PARAMETER_BUFFER);
    CHECK(body->element->kind == AM_TYPE_STRUCT && body->element->length == 4);

    const am_field *const *fields = body->element->fields;
    CHECK(fields[0]->data_type->kind == AM_TYPE_VECTOR && fields[0]->data_type->size == 16);
    CHECK(strcmp(fields[1]->name, "mass") == 0 && fields[1]->offset == 16);
    CHECK(fields[2]->data_type->length == 2 && fields[2]->data_type->element->scalar == AM_SHORT);
    am_kernel_release(kernel);
}

TEST(function_constants_go_by_name_or_index) {
    uint32_t x = 0;
    am_value keys[] = {am_value_named("step_size", am_value_int(5)),
                       am_value_indexed(3, am_value_uint(20))};
    am_kernel *kernel;
    for (int i = 0; i < 2; i++) {
        OK(am_kernel_create(library, "advance", &keys[i], 1, &kernel));
        OK(am_kernel_run(kernel, ONE, VALUES(AM_ARRAY(&x, 1))));

        const am_kernel_info *info;
        OK(am_kernel_get_info(kernel, &info));
        CHECK(info->constant_count == 1 && info->constants[0]->index == 3);
        am_kernel_release(kernel);
    }
    CHECK(x == 25);
    REFUSED(RUN("advance", ONE, AM_ARRAY(&x, 1)), "`step_size`");
    REFUSED(am_kernel_create(library, "advance", VALUES(am_value_int(5)), &kernel), "am_value_named");
}

TEST(arguments_go_in_order_or_by_name) {
    float x[] = {1, 2}, half = 0.5f;
    am_grid two = am_grid_threads(2);
    OK(RUN("scale", two, AM_ARRAY(x, 2), am_value_float(2.5)));
    OK(RUN("scale", two, am_value_named("k", am_value_int(4)), AM_ARRAY(x, 2)));
    OK(RUN("scale", two, AM_ARRAY(x, 2), am_value_bytes(&half, sizeof half)));
    CHECK(x[0] == 5 && x[1] == 10);

    REFUSED(RUN("scale", two, AM_ARRAY(x, 2)), "`k`", "missing");
    REFUSED(RUN("scale", two, am_value_float(1), am_value_float(1)), "`x`", "lose the result");
    REFUSED(RUN("poke", ONE, AM_ARRAY((uint32_t[1]){0}, 1), am_value_int(-1)), "`index`", "-1");
}

TEST(grids_have_up_to_three_axes) {
    uint32_t x[6] = {0};
    am_grid grid = {.axes = 2, .unit = AM_THREADS, .count = {3, 2}};
    OK(RUN("places", grid, AM_ARRAY(x, 6), am_value_int(3)));
    CHECK(memcmp(x, (uint32_t[]){0, 1, 2, 10, 11, 12}, sizeof x) == 0);
}

TEST(threadgroup_memory_is_an_argument) {
    uint32_t x[] = {1, 2, 3};
    OK(RUN("reverse", am_grid_groups(1, 3), AM_ARRAY(x, 3), am_value_threadgroup(sizeof x)));
    CHECK(x[0] == 3 && x[1] == 2 && x[2] == 1);
    REFUSED(RUN("reverse", am_grid_threads(3), AM_ARRAY(x, 3), am_value_threadgroup(sizeof x)),
            "group_size");
}

TEST(preparing_runs_nothing) {
    uint32_t x = 0;
    am_kernel *kernel = kernel_named("increment");
    OK(am_kernel_prepare(kernel, ONE, VALUES(AM_ARRAY(&x, 1))));
    CHECK(x == 0);
    am_kernel_release(kernel);
}

TEST(strict_mode_refuses_what_apple_would) {
    am_options *options;
    am_library *wide;
    const char *source = "kernel void f(device long* x) { long long y = *x; }";
    OK(am_options_create(&options));
    OK(am_options_set_strict(options, true));
    FAILS(am_library_compile(device, source, options, &wide), AM_ERROR_COMPILE, "long long");
    am_options_release(options);
}

TEST(a_stray_write_is_reported_or_ignored) {
    uint32_t x[2] = {0};
    FAILS(RUN("poke", ONE, AM_ARRAY(x, 1), am_value_int(1)), AM_ERROR_KERNEL, "`target`");

    am_options *options;
    am_library *quiet;
    OK(am_options_create(&options));
    OK(am_options_set_bounds(options, AM_BOUNDS_IGNORE));
    OK(am_library_compile(device, "kernel void f(device uint* x) { x[1] = 7; }", options, &quiet));
    OK(run(quiet, "f", ONE, VALUES(AM_ARRAY(x, 1))));
    CHECK(x[1] == 0);
    am_library_release(quiet);
    am_options_release(options);
}
