// What goes wrong for users of other Metal tools, and must not here.

#define _POSIX_C_SOURCE 200809L
#define _DARWIN_C_SOURCE

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

static long peak_kibibytes(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
#ifdef __APPLE__
    return usage.ru_maxrss / 1024;
#else
    return usage.ru_maxrss;
#endif
}

TEST(memory_is_flat_over_a_million_launches) {
    am_buffer *x = new_buffer(AM_UINT, SHAPE(1), NULL);
    am_kernel *increment = kernel_named("increment");
    long before = 0;
    for (int i = 0; i < 500000; i++) {
        if (i == 1000) before = peak_kibibytes();
        OK(am_kernel_run(increment, ONE, VALUES(am_value_buffer(x))));
        REFUSED(am_kernel_run(increment, ONE, VALUES(am_value_int(i))), "`x`");
    }
    CHECK(peak_kibibytes() - before < 4096);
    HOLDS(x, uint32_t, 500000);
    am_kernel_release(increment);
    am_buffer_release(x);
}

TEST(memory_is_flat_over_rounds_of_allocating_and_failing) {
    long before = 0;
    for (int i = 0; i < 10000; i++) {
        if (i == 1000) before = peak_kibibytes();
        am_buffer *x = new_buffer(AM_UINT, SHAPE(1024), NULL);
        OK(RUN("increment", am_grid_threads(1024), am_value_buffer(x)));
        FAILS(RUN("poke", ONE, am_value_buffer(x), am_value_int(1024)), AM_ERROR_KERNEL, "`target`");
        am_buffer_release(x);
    }
    CHECK(peak_kibibytes() - before < 4096);
}

TEST(a_view_outlives_its_buffer) {
    am_buffer *x = new_buffer(AM_UINT, SHAPE(2), (uint32_t[]){1, 2}), *view;
    void *contents;
    OK(am_buffer_view(x, 4, AM_UINT, SHAPE(1), &view));
    OK(am_buffer_contents(view, &contents));
    am_buffer_release(x);
    *(uint32_t *)contents *= 10;
    OK(RUN("increment", ONE, am_value_buffer(view)));
    CHECK(*(uint32_t *)contents == 21);
    am_buffer_release(view);
}

TEST(submitted_work_keeps_what_it_uses) {
    am_buffer *x = new_buffer(AM_UINT, SHAPE(2), (uint32_t[]){5, 6});
    am_kernel *duplicate = kernel_named("duplicate");
    for (int i = 0; i < 50; i++) {
        am_buffer *next = new_buffer(AM_UINT, SHAPE(2), NULL);
        OK(am_kernel_submit(duplicate, am_grid_threads(2),
                            VALUES(am_value_buffer(x), am_value_buffer(next)), NULL));
        am_buffer_release(x);
        x = next;
    }
    am_kernel_release(duplicate);
    HOLDS(x, uint32_t, 5, 6);
    am_buffer_release(x);
}

TEST(handles_go_in_any_order_with_work_in_flight_at_exit) {
    am_buffer *x = new_buffer(AM_UINT, SHAPE(1 << 14), NULL);
    am_kernel *increment = kernel_named("increment");
    am_device_release(device);
    am_library_release(library);
    device = NULL;
    library = NULL;
    for (int i = 0; i < 20; i++) {
        OK(am_kernel_submit(increment, am_grid_threads(1 << 14), VALUES(am_value_buffer(x)), NULL));
    }
    am_buffer_release(x);
    am_kernel_release(increment);
}

TEST(threads_are_not_threadgroups) {
    uint32_t x[256] = {0};
    am_grid grid = am_grid_threads(24);
    grid.group_size[0] = 256;
    OK(RUN("increment", grid, AM_ARRAY(x, 256)));
    for (int i = 0; i < 256; i++) CHECK(x[i] == (i < 24));
}

TEST(an_oversized_threadgroup_is_refused) {
    uint32_t x = 0;
    REFUSED(RUN("increment", am_grid_groups(1, 2048), AM_ARRAY(&x, 1)), "2048", "1024");
    REFUSED(RUN("reverse", am_grid_groups(1, 1), AM_ARRAY(&x, 1), am_value_threadgroup(40000)),
            "40000", "32768");
}

TEST(the_math_mode_is_chosen_and_cached_apart) {
    const char *source = "#include \"kernels.metal\"\n"
                         "kernel void absorb(device float* x) { x[0] = (x[0] + 1e20f) - 1e20f; }";
    am_options *options;
    OK(am_options_create(&options));
    OK(am_options_include_dir(options, getenv("KERNELS_FOLDER")));
    for (am_math math = AM_MATH_FAST; math <= AM_MATH_SAFE; math += AM_MATH_SAFE) {
        am_library *own;
        float x[] = {-INFINITY, NAN, 0}, one = 1;
        OK(am_options_set_math(options, math));
        OK(am_library_compile(device, source, options, &own));
        OK(run(own, "absorb", ONE, VALUES(AM_ARRAY(&one, 1))));
        if (math == AM_MATH_SAFE) {
            OK(run(own, "edge_cases", ONE, VALUES(AM_ARRAY(x, 3))));
            CHECK(one == 0 && x[0] == 0 && x[1] == 1);
        }
        am_library_release(own);
    }
    am_options_release(options);
}

TEST(fast_tanh_saturates) {
    float x[] = {0, 0, 50};
    OK(RUN("edge_cases", ONE, AM_ARRAY(x, 3)));
    CHECK(x[2] == 1);
}

TEST(empty_buffers_and_grids_do_nothing) {
    am_buffer *empty = new_buffer(AM_UINT, SHAPE(0), NULL);
    uint32_t x = 0;
    OK(RUN("increment", am_grid_threads(0), am_value_buffer(empty)));
    OK(RUN("increment", am_grid_threads(0), am_value_array(AM_UINT, NULL, 0)));
    OK(RUN("increment", am_grid_groups(0, 32), AM_ARRAY(&x, 1)));
    OK(am_buffer_read(empty, 0, NULL, 0));
    OK(am_buffer_write(empty, 0, NULL, 0));
    CHECK(x == 0);
    am_buffer_release(empty);
}

TEST(data_lies_past_four_gibibytes) {
    size_t index = ((size_t)1 << 30) + 1;
    am_buffer *x = new_buffer(AM_UINT, SHAPE(index + 1), NULL);
    uint32_t far;
    OK(RUN("poke", ONE, am_value_buffer(x), am_value_uint(index)));
    OK(am_buffer_read(x, 4 * index, &far, 4));
    CHECK(far == 7);
    HOLDS(x, uint32_t, 0, 0);
    am_buffer_release(x);
}

TEST(sizes_do_not_wrap) {
    uint32_t x = 0;
    am_buffer *huge;
    REFUSED(RUN("increment", am_grid_threads(((size_t)1 << 32) + 1), AM_ARRAY(&x, 1)), "4294967297");
    REFUSED(RUN("narrow", am_grid_threads(70000), AM_ARRAY(&x, 1)), "70000");
    REFUSED(RUN("increment", ONE, AM_ARRAY(&x, (size_t)1 << 62)), "cannot have");
    CHECK(am_buffer_create(device, AM_UINT, SHAPE((size_t)1 << 32, (size_t)1 << 32), NULL,
                           AM_STORAGE_SHARED, &huge) != AM_OK);
}

TEST(bad_numbers_and_null_handles_are_errors) {
    am_options *options;
    am_buffer *buffer;
    am_library *none;
    OK(am_options_create(&options));
    REFUSED(am_options_set_math(options, 99), "99", "am_math");
    REFUSED(am_options_set_bounds(options, 99), "am_bounds");
    REFUSED(am_buffer_create(device, 99, SHAPE(1), NULL, AM_STORAGE_SHARED, &buffer), "am_scalar");
    REFUSED(am_buffer_create(device, AM_INT, SHAPE(1), NULL, 99, &buffer), "am_storage");
    REFUSED(am_ops_unary(AM_ADD, NULL, NULL, &buffer), "am_unary");
    REFUSED(RUN("increment", ONE, (am_value){.kind = 99, .index = -1}), "am_value_kind");
    REFUSED(RUN("increment", ((am_grid){.axes = 1, .unit = 99}), am_value_int(0)), "am_unit");
    REFUSED(RUN("increment", (am_grid){0}, am_value_int(0)), "axes");

    REFUSED(am_device_open(NULL, NULL), "NULL");
    REFUSED(am_library_compile(NULL, "", NULL, &none), "device is NULL");
    REFUSED(am_library_compile(device, NULL, NULL, &none), "source is NULL");
    REFUSED(am_options_define(options, NULL, "1"), "name is NULL");
    REFUSED(am_kernel_run(NULL, ONE, NULL, 0), "kernel is NULL");
    REFUSED(run(library, "increment", ONE, NULL, 1), "arguments is NULL");
    REFUSED(RUN("increment", ONE, am_value_buffer(NULL)), "buffer is NULL");
    REFUSED(RUN("increment", ONE, am_value_array(AM_UINT, NULL, 1)), "array is NULL");
    REFUSED(am_submission_wait(NULL), "submission is NULL");
    REFUSED(am_compute_dispatch(NULL, ONE), "encoder is NULL");
    am_buffer_release(NULL);
    am_options_release(options);

    am_value cycle;
    cycle = am_value_list(&cycle, 1);
    REFUSED(RUN("increment", ONE, cycle), "nested");
}

TEST(a_trap_is_an_error_and_the_next_launch_works) {
    uint32_t x = 0;
    CHECK(RUN("trap", ONE, AM_ARRAY(&x, 1)) != AM_OK && strstr(am_last_error()->message, "trap"));
    OK(RUN("increment", ONE, AM_ARRAY(&x, 1)));
    CHECK(x == 1);
}

TEST(an_endless_kernel_is_stopped_and_the_next_launch_works) {
    am_buffer *x = new_buffer(AM_UINT, SHAPE(1), NULL);
    am_kernel *endless = kernel_named("endless");
    FAILS(am_kernel_run(endless, ONE, VALUES(am_value_timeout(0.01), am_value_buffer(x))),
          AM_ERROR_KERNEL, "`endless`", "time");
    REFUSED(am_kernel_run(endless, ONE, VALUES(am_value_buffer(x), am_value_timeout(NAN))), "NaN");

    for (int by_device = 0; by_device < 2; by_device++) {
        am_submission *submission;
        OK(am_kernel_submit(endless, ONE, VALUES(am_value_buffer(x)), &submission));
        OK(by_device ? am_device_interrupt(device) : am_submission_cancel(submission));
        CHECK(am_submission_wait(submission) == AM_ERROR_KERNEL);
        am_submission_release(submission);
    }
    OK(RUN("increment", ONE, am_value_buffer(x)));
    HOLDS(x, uint32_t, 1);
    am_kernel_release(endless);
    am_buffer_release(x);
}

TEST(doubles_are_not_taken_for_floats) {
    double x[] = {1, 2};
    am_buffer *buffer;
    REFUSED(RUN("scale", ONE, AM_ARRAY(x, 2), am_value_int(2)), "`x`", "float64", "float32", "convert");
    REFUSED(am_buffer_create(device, AM_DOUBLE, SHAPE(2), x, AM_STORAGE_SHARED, &buffer), "convert");
}

TEST(float3_takes_sixteen_bytes) {
    float out[4] = {0};
    am_value position = am_value_list(VALUES(am_value_int(1), am_value_int(2), am_value_int(3)));
    am_value tags = am_value_list(VALUES(am_value_int(8), am_value_int(-9)));
    am_value body = am_value_record(VALUES(
        am_value_named("moves", am_value_bool(true)), am_value_named("position", position),
        am_value_named("mass", am_value_float(0.5)), am_value_named("tags", tags)));
    OK(RUN("unpack", ONE, AM_ARRAY(out, 4), body));
    CHECK(out[0] == 3 && out[1] == 0.5 && out[2] == -9 && out[3] == 1);

    am_buffer *points = new_buffer(AM_FLOAT, SHAPE(4, 3), NULL);
    REFUSED(RUN("raise_points", ONE, am_value_buffer(points)), "packed_float3");
    am_buffer_release(points);
}

TEST(a_compile_error_has_its_place_and_text) {
    am_library *broken;
    FAILS(am_library_compile(device, "kernel void f() {\n  missing();\n}", NULL, &broken),
          AM_ERROR_COMPILE, "missing();");
    const am_error *error = am_last_error();
    CHECK(broken == NULL && error->status == AM_ERROR_COMPILE && error->diagnostic_count > 0);
    const am_diagnostic *first = error->diagnostics[0];
    CHECK(first->severity == AM_SEVERITY_ERROR && strstr(first->message, "missing"));
    CHECK(first->file && first->line == 2 && first->column == 3);
}

TEST(a_library_has_its_warnings) {
    am_library *warned;
    const am_library_info *info;
    OK(am_library_compile(device, "kernel void f(device int* x) {\n  x[0] == 1;\n}", NULL, &warned));
    OK(am_library_get_info(warned, &info));
    CHECK(info->warning_count > 0 && info->warnings[0]->severity == AM_SEVERITY_WARNING);
    CHECK(info->warnings[0]->line == 2 && strstr(info->warnings[0]->message, "unused"));
    am_library_release(warned);
}

static void *compile_and_launch(void *number) {
    int factor = *(int *)number, x = 3;
    char source[100], name[20];
    am_library *own;
    am_kernel *kernel;
    snprintf(source, sizeof source, "kernel void f(device int* x) { *x *= %d; }", factor / 2);
    OK(am_library_compile(device, source, NULL, &own));
    OK(run(own, "f", ONE, VALUES(AM_ARRAY(&x, 1))));
    CHECK(x == 3 * (factor / 2));

    uint32_t count = 0;
    snprintf(name, sizeof name, "absent%d", factor);
    for (int i = 0; i < 50; i++) {
        OK(RUN("increment", ONE, AM_ARRAY(&count, 1)));
        REFUSED(am_kernel_create(own, name, NULL, 0, &kernel), name);
    }
    CHECK(count == 50);
    am_library_release(own);
    return NULL;
}

TEST(eight_threads_compile_and_launch_at_once) {
    pthread_t threads[8];
    int numbers[8];
    for (int i = 0; i < 8; i++) {
        numbers[i] = i;
        CHECK(pthread_create(&threads[i], NULL, compile_and_launch, &numbers[i]) == 0);
    }
    for (int i = 0; i < 8; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

TEST(read_only_memory_is_no_output) {
    static const uint32_t constant[] = {4};
    uint32_t x = 0;
    REFUSED(RUN("increment", ONE, AM_ARRAY(constant, 1)), "`x`", "read-only");
    OK(RUN("duplicate", ONE, AM_ARRAY(constant, 1), AM_ARRAY(&x, 1)));
    CHECK(x == 4);
}

TEST(after_a_fork_a_launch_works_or_says_why_not) {
    static uint32_t x[1 << 14];
    const am_device_info *info;
    OK(am_device_get_info(device, &info));
    am_kernel *increment = kernel_named("increment");
    OK(am_kernel_run(increment, am_grid_threads(1 << 14), VALUES(AM_ARRAY(x, 1 << 14))));

    pid_t child = fork();
    am_status status = am_kernel_run(increment, am_grid_threads(1 << 14), VALUES(AM_ARRAY(x, 1 << 14)));
    if (child == 0 && (strstr(info->id, "cuda") || strstr(info->id, "metal"))) {
        FAILS(status, AM_ERROR_DEVICE, "fork");
    } else {
        CHECK(status == AM_OK && x[(1 << 14) - 1] == 2);
    }
    // Not by exiting, or valgrind would count what the parent's other threads held as leaked.
    if (child == 0) CHECK(execlp("true", "true", (char *)NULL) == 0);

    int outcome;
    CHECK(waitpid(child, &outcome, 0) == child && outcome == 0);
    am_kernel_release(increment);
}
