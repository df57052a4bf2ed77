// Exits with a failing launch that nobody waits for, while another thread keeps launching.

#include <pthread.h>

#include <anymetal.h>

static am_kernel *poke;

static am_status submit(am_buffer *target, uint64_t index, am_submission **submission) {
    am_value arguments[] = {am_value_buffer(target), am_value_uint(index)};
    return am_kernel_submit(poke, am_grid_threads(1), arguments, 2, submission);
}

static void *launch_for_ever(void *target) {
    while (submit(target, 0, NULL) == AM_OK) {}
    return NULL;
}

int main(int argc, char **argv) {
    am_device *device;
    am_library *library;
    am_buffer *target;
    am_submission *kept;
    pthread_t thread;
    return argc != 2 || am_device_open(NULL, &device) ||
           am_library_load(device, argv[1], NULL, &library) ||
           am_kernel_create(library, "poke", NULL, 0, &poke) ||
           am_buffer_create(device, AM_UINT, (size_t[]){4}, 1, NULL, AM_STORAGE_SHARED, &target) ||
           submit(target, 0, NULL) || pthread_create(&thread, NULL, launch_for_ever, target) ||
           submit(target, 99, &kept);
}
