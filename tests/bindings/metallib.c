// Runs `blend` of ../api/blend.ll from the .metallib file named, opened by path and then as bytes.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <anymetal.h>

static void expect(am_status status, am_status expected) {
    if (status == expected) return;
    fprintf(stderr, "status %d: %s\n", status, status ? am_last_error()->message : "no error");
    exit(1);
}

static void blend(am_library *library) {
    am_value constants[] = {am_value_named("gain", am_value_int(2)),
                            am_value_named("biased", am_value_bool(true))};
    float x[] = {1, 2, 3, 4}, tally[] = {0, 0, 0, 0, 1, 2, 3, 4};
    am_value arguments[] = {AM_ARRAY(x, 4), am_value_array(AM_UCHAR, tally, sizeof tally),
                            am_value_float(0.5)};
    am_kernel *kernel;
    expect(am_kernel_create(library, "blend", constants, 2, &kernel), AM_OK);
    expect(am_kernel_run(kernel, am_grid_threads(1), arguments, 3), AM_OK);
    printf("%g %g %g %g\n", x[0], x[1], x[2], x[3]);
    am_kernel_release(kernel);
    am_library_release(library);
}

int main(int count, char **arguments) {
    static uint8_t bytes[1 << 16];
    FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
    if (!file) return 2;
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    am_device *device;
    am_library *library;
    expect(am_device_open(NULL, &device), AM_OK);
    expect(am_library_load(device, arguments[1], NULL, &library), AM_OK);
    blend(library);

    expect(am_library_load_bytes(device, NULL, size, NULL, &library), AM_ERROR_ARGUMENT);
    expect(am_library_load_bytes(device, bytes, 0, NULL, &library), AM_ERROR_COMPILE);
    expect(am_library_load_bytes(device, bytes, size - 1, NULL, &library), AM_ERROR_COMPILE);
    expect(am_library_load_bytes(device, bytes, size, NULL, &library), AM_OK);
    memset(bytes, 0, size);  // The library has its own copy.
    blend(library);
    am_device_release(device);
}
