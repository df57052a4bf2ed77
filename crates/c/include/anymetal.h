// anymetal runs Metal compute kernels on CPUs, NVIDIA GPUs and Apple's Metal.
//
// - A function that returns am_status gives AM_OK, or a failure that am_last_error() describes.
//   A handle that it was to make is then NULL.
// - NULL where it is not allowed, and a number that names nothing, are failures. Any other pointer
//   must be valid for what the call does with it. Text is UTF-8 and ends in a zero byte.
// - Release each handle once, in any order, also while work is running. Releasing NULL does
//   nothing. Threads may share handles.
// - Structs that the library lends through a `const` pointer may gain fields at their end.
//
// Generated from the Rust source: ANYMETAL_UPDATE_HEADER=1 cargo test -p anymetal-c

#ifndef ANYMETAL_H
#define ANYMETAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef __cplusplus
// An am_value for the `count` numbers at `data`, with the type and constness that C gives them.
#define AM_ARRAY(data, count)                                                                    \
  _Generic(1 ? (data) : (void *)"", void *: am_value_array, const void *: am_value_const_array)( \
      _Generic(*(data), bool: AM_BOOL, char: AM_CHAR, signed char: AM_CHAR,                      \
               unsigned char: AM_UCHAR, short: AM_SHORT, unsigned short: AM_USHORT,              \
               int: AM_INT, unsigned: AM_UINT, long: AM_LONG, unsigned long: AM_ULONG,           \
               long long: AM_LONG, unsigned long long: AM_ULONG, float: AM_FLOAT,                \
               double: AM_DOUBLE),                                                               \
      (data), (count))
#endif

// Counts the additions to this interface.
#define AM_REVISION 5

// Encodes copies and fills, for one thread at a time.
typedef struct am_blit am_blit;

// A row-major array in memory that kernels reach directly.
typedef struct am_buffer am_buffer;

// A command buffer: encoded, committed once, and then run in order.
typedef struct am_commands am_commands;

// Encodes dispatches, for one thread at a time. The kernel and the bindings persist from one
// dispatch to the next. As in Metal, element types are not compared.
typedef struct am_compute am_compute;

// A processor that runs kernels.
typedef struct am_device am_device;

// A counter that the host and queues can signal and wait for.
typedef struct am_event am_event;

// A kernel, with a choice of function constants.
typedef struct am_kernel am_kernel;

// The kernels of one piece of source.
typedef struct am_library am_library;

// How to compile a library. While one thread changes it, no other may use it.
typedef struct am_options am_options;

// Runs command buffers in the order of their commits.
typedef struct am_queue am_queue;

// How a kernel samples a texture. It suits every device.
typedef struct am_sampler am_sampler;

// Work that was submitted or committed.
typedef struct am_submission am_submission;

// An image that kernels read, write and sample. On the host its texels lie row by row, with no
// padding.
typedef struct am_texture am_texture;

// The outcome of a call. Take a number that you do not know for a failure.
typedef uint32_t am_status;

// One of Metal's scalar types.
typedef uint32_t am_scalar;

// Where a buffer's memory lives.
typedef uint32_t am_storage;

// Tells the owner of wrapped memory that it is no longer used.
typedef void (*am_release_callback)(void *context);

// What a buffer holds.
typedef struct am_buffer_info {
  am_scalar scalar;
  am_storage storage;
  // In bytes.
  size_t size;
  // The number of axes.
  size_t rank;
  const size_t *shape;
} am_buffer_info;

// The devices that are present, best first.
typedef struct am_device_list {
  size_t count;
  const char *const *ids;
} am_device_list;

// A device's facts and limits. Sizes of memory are in bytes.
typedef struct am_device_info {
  const char *id;
  // The hardware's name.
  const char *name;
  uint64_t registry_id;
  size_t max_buffer_length;
  size_t max_threadgroup_memory;
  size_t max_inline_bytes;
  size_t constant_offset_alignment;
  uint32_t max_threads_per_group;
  uint32_t max_group_size[3];
  uint32_t max_buffers;
  uint32_t execution_width;
  bool unified_memory;
  bool low_power;
  bool headless;
  bool removable;
} am_device_info;

// What a grid counts.
typedef uint32_t am_unit;

// Which threads run. Its layout will not change.
typedef struct am_grid {
  // How many axes it has, from 1 to 3, x first. The arrays' other entries are ignored.
  uint32_t axes;
  am_unit unit;
  size_t count[3];
  // With AM_THREADS, all zeros choose a size, unless the kernel depends on it.
  size_t group_size[3];
} am_grid;

// How much a diagnostic matters.
typedef uint32_t am_severity;

// One message from the compiler.
typedef struct am_diagnostic {
  am_severity severity;
  const char *message;
  // NULL if it concerns no place in the source.
  const char *file;
  // Counted from 1, as is the column.
  uint32_t line;
  uint32_t column;
} am_diagnostic;

// Why a call failed.
typedef struct am_error {
  am_status status;
  const char *message;
  size_t diagnostic_count;
  const struct am_diagnostic *const *diagnostics;
} am_error;

// What an am_value is, and so which of its fields count.
typedef uint32_t am_value_kind;

// An argument, a function constant or an operand. Make one with the am_value_ functions.
// It owns nothing, and its layout will not change.
typedef struct am_value {
  am_value_kind kind;
  am_scalar scalar;
  // The parameter, field or function constant that it is for, or NULL.
  const char *name;
  // The function constant that it is for, or -1.
  int64_t index;
  int64_t integer;
  double real;
  const void *pointer;
  size_t count;
} am_value;

// What a type is made of.
typedef uint32_t am_type_kind;

// A member of a struct.
typedef struct am_field {
  const char *name;
  uint64_t offset;
  const struct am_type *data_type;
} am_field;

// A Metal type and its layout, in bytes.
typedef struct am_type {
  const char *name;
  uint64_t size;
  uint64_t alignment;
  am_type_kind kind;
  // The type of its innermost components.
  am_scalar scalar;
  // 0 unless the kind gives it a meaning, and the pointers likewise NULL.
  uint64_t length;
  const struct am_type *element;
  const struct am_field *const *fields;
} am_type;

// The table in which a parameter is bound.
typedef uint32_t am_parameter_kind;

// Something that the host gives a kernel.
typedef struct am_parameter {
  const char *name;
  // Its whole type, such as "const device float*".
  const char *type_name;
  // The type that it points or refers to.
  const struct am_type *element;
  am_parameter_kind kind;
  uint32_t index;
  bool writable;
  // Whether a function constant can switch it off.
  bool optional;
} am_parameter;

// A function constant.
typedef struct am_constant {
  const char *name;
  const struct am_type *data_type;
  uint32_t index;
  // Whether the kernel cannot run without a value.
  bool required;
} am_constant;

// A kernel's interface.
typedef struct am_kernel_info {
  const char *name;
  size_t parameter_count;
  // In the order of positional arguments.
  const struct am_parameter *const *parameters;
  size_t constant_count;
  const struct am_constant *const *constants;
} am_kernel_info;

// What a kernel's code allows.
typedef struct am_kernel_limits {
  uint32_t max_threads_per_group;
  // The number of threads in a SIMD-group.
  uint32_t execution_width;
  // The bytes that it declares itself.
  size_t static_threadgroup_memory;
} am_kernel_limits;

// What a library holds.
typedef struct am_library_info {
  size_t kernel_count;
  const char *const *kernel_names;
  size_t warning_count;
  // What the compiler warned of, each warning followed by its notes. Since revision 3.
  const struct am_diagnostic *const *warnings;
} am_library_info;

// Arithmetic on two operands.
typedef uint32_t am_binary;

// A function of one operand. All but AM_NEGATE are for floating-point types.
typedef uint32_t am_unary;

// Which floating-point shortcuts are allowed.
typedef uint32_t am_math;

// What follows an access out of bounds. The metal device checks nothing.
typedef uint32_t am_bounds;

// Each field is a name, or NULL for the first that its comment lists. Its layout will not change.
typedef struct am_sampler_options {
  // "nearest" or "linear", for a level of detail above zero.
  const char *min_filter;
  // The same for level zero, which a kernel samples unless it asks for another.
  const char *mag_filter;
  // For x, y and z: "clamp_to_edge", "repeat", "mirrored_repeat", "clamp_to_zero",
  // "clamp_to_border" or "mirror_clamp_to_edge".
  const char *address[3];
  // "normalized" or "pixel".
  const char *coord;
  // "transparent_black", "opaque_black" or "opaque_white".
  const char *border_color;
} am_sampler_options;

// A sampler's other options. Zeros ask for the defaults, and its layout will not change.
typedef struct am_sampler_extras {
  // "none", "nearest" or "linear".
  const char *mip_filter;
  // "never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal" or "always".
  const char *compare_func;
  // "weighted_average", "minimum" or "maximum".
  const char *reduction;
  // The least and the most level of detail, or NULL.
  const float *lod_clamp;
  float lod_bias;
  // Up to 16.
  uint32_t max_anisotropy;
} am_sampler_extras;

// How far some work has come.
typedef uint32_t am_progress;

// Learns that work is done. `error` is NULL if all went well, and is valid during the call.
typedef void (*am_completion_callback)(void *context, const struct am_error *error);

// How a view differs from its texture. Zeros leave it the same, and its layout will not change.
typedef struct am_view_options {
  // A kind with as many dimensions.
  const char *kind;
  // A format whose texels are as large.
  const char *format;
  // What each channel shows, as in "bgra" or "rrr1".
  const char *swizzle;
  size_t first_level;
  // 0 for all the rest.
  size_t level_count;
  // A layer or a face.
  size_t first_slice;
  // 0 for all the rest.
  size_t slice_count;
} am_view_options;

// What a texture holds.
typedef struct am_texture_info {
  const char *kind;
  const char *format;
  // The type in which each channel is stored.
  am_scalar scalar;
  uint32_t channels;
  // The number of axes, counting that of an array's layers.
  size_t axes;
  // The texels along each axis, from the width to any layers, and 1 for the others.
  size_t lengths[3];
  // Of its first level, in bytes.
  size_t size;
  // The number of its mipmap levels. Since revision 5.
  size_t levels;
} am_texture_info;

// The host and the device both reach it.
#define AM_STORAGE_SHARED 0

// Metal's mode for discrete GPUs. It behaves as shared storage.
#define AM_STORAGE_MANAGED 1

// Only the device reaches it.
#define AM_STORAGE_PRIVATE 2

// Success.
#define AM_OK 0

// The source was refused.
#define AM_ERROR_COMPILE 1

// An argument was wrong, or a handle was used out of turn.
#define AM_ERROR_ARGUMENT 2

// A kernel went wrong while running.
#define AM_ERROR_KERNEL 3

// The device, its driver or its compiler is absent or failed.
#define AM_ERROR_DEVICE 4

// A bug in anymetal stopped the call.
#define AM_ERROR_INTERNAL 5

// The code cannot be compiled.
#define AM_SEVERITY_ERROR 0

// The code is probably wrong.
#define AM_SEVERITY_WARNING 1

// More about the diagnostic before.
#define AM_SEVERITY_NOTE 2

// Exactly so many threads.
#define AM_THREADS 0

// Whole threadgroups.
#define AM_GROUPS 1

// a + b.
#define AM_ADD 1

// a - b.
#define AM_SUBTRACT 2

// a * b.
#define AM_MULTIPLY 3

// a / b, for floating-point types.
#define AM_DIVIDE 4

// -a.
#define AM_NEGATE 101

// The square root.
#define AM_SQRT 102

// The sine.
#define AM_SIN 103

// The cosine.
#define AM_COS 104

// The tangent.
#define AM_TAN 105

// Reassociation and approximate functions. The default.
#define AM_MATH_FAST 0

// The same, with NaN and infinity respected on every device.
#define AM_MATH_RELAXED 1

// IEEE arithmetic and precise functions.
#define AM_MATH_SAFE 2

// A read gives zero; a write is dropped, and the launch fails. The default.
#define AM_BOUNDS_RAISE 0

// A read gives zero; a write is dropped.
#define AM_BOUNDS_IGNORE 1

// Undefined behaviour.
#define AM_BOUNDS_UNCHECKED 2

// In a description, a type that is not made of one scalar.
#define AM_NO_SCALAR 0

// bool.
#define AM_BOOL 1

// int8_t.
#define AM_CHAR 2

// uint8_t. Also for structs, as bytes.
#define AM_UCHAR 3

// int16_t.
#define AM_SHORT 4

// uint16_t.
#define AM_USHORT 5

// int32_t.
#define AM_INT 6

// uint32_t.
#define AM_UINT 7

// int64_t.
#define AM_LONG 8

// uint64_t.
#define AM_ULONG 9

// IEEE binary16.
#define AM_HALF 10

// The upper 16 bits of a float.
#define AM_BFLOAT 11

// float.
#define AM_FLOAT 12

// double, which Metal lacks. am_convert_numbers narrows it, and a kernel refuses it by name.
#define AM_DOUBLE 13

// void, or a type whose contents are not described.
#define AM_TYPE_OPAQUE 0

// A scalar or an enumeration.
#define AM_TYPE_SCALAR 1

// An atomic scalar.
#define AM_TYPE_ATOMIC 2

// `length` components.
#define AM_TYPE_VECTOR 3

// `length` components, with no padding.
#define AM_TYPE_PACKED_VECTOR 4

// `length` columns, each an `element`.
#define AM_TYPE_MATRIX 5

// `length` of `element`.
#define AM_TYPE_ARRAY 6

// `length` fields.
#define AM_TYPE_STRUCT 7

// A 64-bit address.
#define AM_TYPE_POINTER 8

// `device` or `constant` memory, or a tensor.
#define AM_PARAMETER_BUFFER 0

// A texture.
#define AM_PARAMETER_TEXTURE 1

// A sampler.
#define AM_PARAMETER_SAMPLER 2

// `threadgroup` memory whose size the host chooses.
#define AM_PARAMETER_THREADGROUP 3

// It waits for its turn.
#define AM_PROGRESS_COMMITTED 1

// The device has it.
#define AM_PROGRESS_SCHEDULED 2

// It is done.
#define AM_PROGRESS_COMPLETED 3

// It is done, and something went wrong.
#define AM_PROGRESS_FAILED 4

// `integer`, which is true unless it is 0.
#define AM_VALUE_BOOL 1

// `integer`.
#define AM_VALUE_INT 2

// `integer`, read as a uint64_t.
#define AM_VALUE_UINT 3

// `real`.
#define AM_VALUE_FLOAT 4

// `count` values at `pointer`.
#define AM_VALUE_LIST 5

// `count` named values at `pointer`.
#define AM_VALUE_RECORD 6

// `count` bytes at `pointer`.
#define AM_VALUE_BYTES 7

// The am_buffer at `pointer`.
#define AM_VALUE_BUFFER 8

// `count` of `scalar` at `pointer`, which the kernel may write.
#define AM_VALUE_ARRAY 9

// `count` of `scalar` at `pointer`.
#define AM_VALUE_CONST_ARRAY 10

// `count` bytes of threadgroup memory.
#define AM_VALUE_THREADGROUP 11

// `real` seconds.
#define AM_VALUE_TIMEOUT 12

// The am_texture at `pointer`.
#define AM_VALUE_TEXTURE 13

// The am_sampler at `pointer`.
#define AM_VALUE_SAMPLER 14

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's AM_REVISION. It has all that this header declares if that is at least the header's.
uint32_t am_revision(void);

// The library's version, such as "0.1.0".
const char *am_version(void);

// Makes a buffer whose `rank` axes have the lengths in `shape`. It holds a copy of `data`, or
// zeros if that is NULL.
am_status am_buffer_create(const struct am_device *device,
                           am_scalar scalar,
                           const size_t *shape,
                           size_t rank,
                           const void *data,
                           am_storage storage,
                           struct am_buffer **buffer);

// Makes a shared buffer in your memory, with no copy where the device can reach it. The memory
// must stay valid until `on_release` is called, which happens once, on any thread, and also if
// this call fails. `on_release` may be NULL.
am_status am_buffer_wrap(const struct am_device *device,
                         am_scalar scalar,
                         const size_t *shape,
                         size_t rank,
                         void *data,
                         am_release_callback on_release,
                         void *context,
                         struct am_buffer **buffer);

// Makes a buffer that shares the memory of another, from `offset` bytes on.
am_status am_buffer_view(const struct am_buffer *buffer,
                         size_t offset,
                         am_scalar scalar,
                         const size_t *shape,
                         size_t rank,
                         struct am_buffer **view);

// Describes a buffer, for as long as this handle lives.
am_status am_buffer_get_info(const struct am_buffer *buffer, const struct am_buffer_info **info);

// Waits for work that writes the buffer, and copies `size` bytes from `offset` on to `data`,
// which lies outside it.
am_status am_buffer_read(const struct am_buffer *buffer, size_t offset, void *data, size_t size);

// Waits for work that uses the buffer, and copies `size` bytes from `data`, which lie outside it,
// to `offset` on.
am_status am_buffer_write(const struct am_buffer *buffer,
                          size_t offset,
                          const void *data,
                          size_t size);

// Waits for work that uses the buffer, and gives its memory, for as long as this handle lives.
// Leave alone the bytes that later work uses. On cuda each launch then pays for copies.
am_status am_buffer_contents(const struct am_buffer *buffer, void **data);

// Gives a buffer's address on the device, to store in another. Kernels can follow it once an
// encoder has had am_compute_use_buffer.
am_status am_buffer_address(const struct am_buffer *buffer, uint64_t *address);

// Releases a buffer. Its memory lives on while views or unfinished work use it.
void am_buffer_release(struct am_buffer *buffer);

// Makes a queue.
am_status am_queue_create(const struct am_device *device, struct am_queue **queue);

// Releases a queue. Its committed work still runs.
void am_queue_release(struct am_queue *queue);

// Makes an empty command buffer.
am_status am_commands_create(const struct am_queue *queue, struct am_commands **commands);

// Raises `event` to `value` once the commands before this point are finished.
am_status am_commands_signal_event(const struct am_commands *commands,
                                   const struct am_event *event,
                                   uint64_t value);

// Holds back the commands after this point until `event` reaches `value`.
am_status am_commands_wait_for_event(const struct am_commands *commands,
                                     const struct am_event *event,
                                     uint64_t value);

// Hands the commands to their queue, without waiting for them. `submission` may be NULL.
am_status am_commands_commit(const struct am_commands *commands, struct am_submission **submission);

// Releases a command buffer. If it was committed, it still runs.
void am_commands_release(struct am_commands *commands);

// Lists the devices that were present at the first call. The list is valid for ever.
am_status am_devices(const struct am_device_list **list);

// Opens the device with an id such as "metal", "cuda:1" or "cpu". NULL opens the one that
// ANYMETAL_DEVICE names, or else the best.
am_status am_device_open(const char *id, struct am_device **device);

// Describes a device, for as long as this handle lives.
am_status am_device_get_info(const struct am_device *device, const struct am_device_info **info);

// On cpu and check, stops and fails all work that the device has been handed so far. Call it from
// any thread, but not from a signal handler.
am_status am_device_interrupt(const struct am_device *device);

// Releases a device.
void am_device_release(struct am_device *device);

// Opens an encoder for dispatches. A command buffer has one encoder open at a time.
am_status am_compute_begin(const struct am_commands *commands, struct am_compute **encoder);

// Chooses the kernel.
am_status am_compute_set_kernel(struct am_compute *encoder, const struct am_kernel *kernel);

// Binds `buffer`, from `offset` bytes on, to `[[buffer(index)]]`.
am_status am_compute_set_buffer(struct am_compute *encoder,
                                uint32_t index,
                                const struct am_buffer *buffer,
                                size_t offset);

// Binds a copy of `size` bytes to `[[buffer(index)]]`.
am_status am_compute_set_bytes(struct am_compute *encoder,
                               uint32_t index,
                               const void *data,
                               size_t size);

// Binds `buffer` to a `tensor` at `[[buffer(index)]]`. Its axes in reverse are the extents. Since
// revision 5.
am_status am_compute_set_tensor(struct am_compute *encoder,
                                uint32_t index,
                                const struct am_buffer *buffer);

// Binds `texture` to `[[texture(index)]]`.
am_status am_compute_set_texture(struct am_compute *encoder,
                                 uint32_t index,
                                 const struct am_texture *texture);

// Binds `sampler` to `[[sampler(index)]]`.
am_status am_compute_set_sampler(struct am_compute *encoder,
                                 uint32_t index,
                                 const struct am_sampler *sampler);

// Lets the later dispatches reach `buffer` through its address in another.
am_status am_compute_use_buffer(struct am_compute *encoder, const struct am_buffer *buffer);

// Lets the later dispatches reach `texture` through its handle in a buffer. Since revision 5.
am_status am_compute_use_texture(struct am_compute *encoder, const struct am_texture *texture);

// Gives `[[grid_origin]]` and `[[grid_size]]` three numbers each. Since revision 5.
am_status am_compute_set_stage_in_region(struct am_compute *encoder,
                                         const size_t *origin,
                                         const size_t *size);

// Gives `[[threadgroup(index)]]` this many bytes.
am_status am_compute_set_threadgroup_memory(struct am_compute *encoder,
                                            uint32_t index,
                                            size_t size);

// Runs the kernel over `grid`.
am_status am_compute_dispatch(struct am_compute *encoder, struct am_grid grid);

// Runs as many threadgroups, of `width` by `height` by `depth` threads, as the three uint32_t at
// `offset` bytes into `counts` say when the dispatch starts.
am_status am_compute_dispatch_indirect(struct am_compute *encoder,
                                       const struct am_buffer *counts,
                                       size_t offset,
                                       size_t width,
                                       size_t height,
                                       size_t depth);

// Ends and releases an encoder.
void am_compute_end(struct am_compute *encoder);

// Opens an encoder for copies and fills. Use views for parts of buffers.
am_status am_blit_begin(const struct am_commands *commands, struct am_blit **encoder);

// Copies `source` to `destination`, which has the same size and does not overlap it.
am_status am_blit_copy(struct am_blit *encoder,
                       const struct am_buffer *source,
                       const struct am_buffer *destination);

// Copies `source` to the first level of `destination`.
am_status am_blit_copy_to_texture(struct am_blit *encoder,
                                  const struct am_buffer *source,
                                  const struct am_texture *destination);

// Copies the first level of `source` to `destination`.
am_status am_blit_copy_from_texture(struct am_blit *encoder,
                                    const struct am_texture *source,
                                    const struct am_buffer *destination);

// Copies a texture to another of the same kind, size and format.
am_status am_blit_copy_texture(struct am_blit *encoder,
                               const struct am_texture *source,
                               const struct am_texture *destination);

// Fills each mipmap level but the first from the one before. Since revision 5.
am_status am_blit_generate_mipmaps(struct am_blit *encoder, const struct am_texture *texture);

// Sets every byte of `buffer` to `value`.
am_status am_blit_fill(struct am_blit *encoder, const struct am_buffer *buffer, uint8_t value);

// Ends and releases an encoder.
void am_blit_end(struct am_blit *encoder);

// This thread's latest failure, valid until its next. It is never NULL.
const struct am_error *am_last_error(void);

// A row of exactly `count` threads.
struct am_grid am_grid_threads(size_t count);

// A row of `count` threadgroups of `size` threads.
struct am_grid am_grid_groups(size_t count, size_t size);

// Finds a kernel, and sets `constant_count` function constants, each named or indexed.
am_status am_kernel_create(const struct am_library *library,
                           const char *name,
                           const struct am_value *constants,
                           size_t constant_count,
                           struct am_kernel **kernel);

// Describes a kernel, for as long as this handle lives. No constant needs to be set.
am_status am_kernel_get_info(const struct am_kernel *kernel, const struct am_kernel_info **info);

// Gives a kernel's limits, for as long as this handle lives. Its required constants must be set.
am_status am_kernel_get_limits(const struct am_kernel *kernel,
                               const struct am_kernel_limits **limits);

// Runs a kernel, and returns when its results are visible. Arguments without a name go in the
// order of its parameters, skipping those that are switched off.
am_status am_kernel_run(const struct am_kernel *kernel,
                        struct am_grid grid,
                        const struct am_value *arguments,
                        size_t argument_count);

// As am_kernel_run, without waiting. Leave arrays among the arguments valid and alone until the
// work is done. `submission` may be NULL.
am_status am_kernel_submit(const struct am_kernel *kernel,
                           struct am_grid grid,
                           const struct am_value *arguments,
                           size_t argument_count,
                           struct am_submission **submission);

// Checks a launch and generates its code, without running it.
am_status am_kernel_prepare(const struct am_kernel *kernel,
                            struct am_grid grid,
                            const struct am_value *arguments,
                            size_t argument_count);

// Releases a kernel.
void am_kernel_release(struct am_kernel *kernel);

// Compiles Metal source. `options` may be NULL.
am_status am_library_compile(const struct am_device *device,
                             const char *source,
                             const struct am_options *options,
                             struct am_library **library);

// Compiles a .metal file, or opens a .metallib file. `options` may be NULL.
am_status am_library_load(const struct am_device *device,
                          const char *path,
                          const struct am_options *options,
                          struct am_library **library);

// Compiles `count` .metal files into one library, as Xcode links them. A folder stands for the
// files in it. `options` may be NULL. Since revision 5.
am_status am_library_load_all(const struct am_device *device,
                              const char *const *paths,
                              size_t count,
                              const struct am_options *options,
                              struct am_library **library);

// Opens the `size` bytes of a .metallib file, which it copies. `options` may be NULL.
am_status am_library_load_bytes(const struct am_device *device,
                                const uint8_t *data,
                                size_t size,
                                const struct am_options *options,
                                struct am_library **library);

// Describes a library, for as long as this handle lives.
am_status am_library_get_info(const struct am_library *library,
                              const struct am_library_info **info);

// Releases a library.
void am_library_release(struct am_library *library);

// Converts `count` numbers from `source`, which is AM_DOUBLE, AM_LONG or AM_ULONG, to any of Metal's
// scalar types at `destination`. The two must not overlap. As with a kernel's arguments, a number
// that does not fit is refused, and `destination` is then partly written. Since revision 4.
am_status am_convert_numbers(am_scalar source_scalar,
                             const void *source,
                             size_t count,
                             am_scalar destination_scalar,
                             void *destination);

// Combines two buffers of one type and shape, or a buffer and a number, element by element.
//
// Each operation returns when its result is visible. It writes to `out`, which may overlap the
// operands, or to a new buffer if that is NULL. `result` gets a new handle to either, and may be
// NULL if `out` is not.
am_status am_ops_binary(am_binary operation,
                        struct am_value a,
                        struct am_value b,
                        const struct am_buffer *out,
                        struct am_buffer **result);

// Applies a function to each element.
am_status am_ops_unary(am_unary operation,
                       const struct am_buffer *a,
                       const struct am_buffer *out,
                       struct am_buffer **result);

// Converts each element. On the way to an integer type, a floating-point number is truncated and
// clamped, and an integer wraps around.
am_status am_ops_cast(const struct am_buffer *a,
                      am_scalar scalar,
                      const struct am_buffer *out,
                      struct am_buffer **result);

// The product of matrices and vectors.
am_status am_ops_matmul(const struct am_buffer *a,
                        const struct am_buffer *b,
                        const struct am_buffer *out,
                        struct am_buffer **result);

// Sets every element to `number`.
am_status am_ops_fill(const struct am_buffer *buffer, struct am_value number);

// Adds up all elements: an AM_VALUE_FLOAT for floating-point types, an AM_VALUE_INT for signed
// integers, and else an AM_VALUE_UINT.
am_status am_ops_sum(const struct am_buffer *a, struct am_value *total);

// Makes the default options.
am_status am_options_create(struct am_options **options);

// Defines a preprocessor macro.
am_status am_options_define(struct am_options *options, const char *name, const char *value);

// Adds a folder in which to look for included files.
am_status am_options_include_dir(struct am_options *options, const char *path);

// Chooses the math mode.
am_status am_options_set_math(struct am_options *options, am_math math);

// Chooses what follows an access out of bounds.
am_status am_options_set_bounds(struct am_options *options, am_bounds bounds);

// Chooses the version of the Metal Shading Language, such as "3.1".
am_status am_options_set_language_version(struct am_options *options, const char *version);

// Chooses whether source that Apple's compiler would refuse is an error, instead of a warning.
am_status am_options_set_strict(struct am_options *options, bool strict);

// Releases options.
void am_options_release(struct am_options *options);

// Makes a sampler.
am_status am_sampler_create(const struct am_device *device,
                            const struct am_sampler_options *options,
                            struct am_sampler **sampler);

// Makes a sampler for mipmaps or for comparisons. `extras` may be NULL. Since revision 5.
am_status am_sampler_create_with(const struct am_device *device,
                                 const struct am_sampler_options *options,
                                 const struct am_sampler_extras *extras,
                                 struct am_sampler **sampler);

// The number that stands for a sampler in an argument buffer of `device`. Since revision 5.
am_status am_sampler_handle(const struct am_sampler *sampler,
                            const struct am_device *device,
                            uint64_t *handle);

// Releases a sampler.
void am_sampler_release(struct am_sampler *sampler);

// Waits until the work is done and its callbacks have returned. Fails if the work did.
am_status am_submission_wait(const struct am_submission *submission);

// As am_submission_wait for at most `seconds`, and tells whether the work is done.
am_status am_submission_wait_for(const struct am_submission *submission,
                                 double seconds,
                                 bool *done);

// As am_device_interrupt, for this work alone. It does not wait.
am_status am_submission_cancel(const struct am_submission *submission);

// Tells how far the work has come.
am_status am_submission_progress(const struct am_submission *submission, am_progress *progress);

// Gives the time that finished work took on the device.
am_status am_submission_gpu_time(const struct am_submission *submission, double *seconds);

// Has `callback` called once the work is done, even if it already is. All callbacks run in order,
// on one thread of the library's.
am_status am_submission_on_completed(const struct am_submission *submission,
                                     am_completion_callback callback,
                                     void *context);

// Releases a submission, which cancels nothing. An error that nobody waited for is returned by the
// next read of a buffer that the work wrote, given to its callbacks, or else printed on stderr.
void am_submission_release(struct am_submission *submission);

// Makes an event whose value is 0.
am_status am_event_create(const struct am_device *device, struct am_event **event);

// Gives the highest value signalled so far.
am_status am_event_value(const struct am_event *event, uint64_t *value);

// Raises an event's value. A lower one does nothing.
am_status am_event_signal(const struct am_event *event, uint64_t value);

// Waits for at most `seconds`, which may be INFINITY, and tells whether `value` was reached.
am_status am_event_wait_for(const struct am_event *event,
                            uint64_t value,
                            double seconds,
                            bool *reached);

// Releases an event.
void am_event_release(struct am_event *event);

// Makes a texture whose bytes are all zero. `kind` is "1d", "1d_array", "2d", "2d_array", "3d",
// "cube", "cube_array" or "buffer", and `format` a name such as "rgba8unorm" or "r32float". An
// array's layers, or six faces for each cube, follow its other axes. An axis that the kind lacks
// has the length 1.
am_status am_texture_create(const struct am_device *device,
                            const char *kind,
                            const char *format,
                            size_t width,
                            size_t height,
                            size_t depth,
                            struct am_texture **texture);

// The same with this many mipmap levels, or for 0 with all down to one texel. Since revision 5.
am_status am_texture_create_mipmapped(const struct am_device *device,
                                      const char *kind,
                                      const char *format,
                                      size_t width,
                                      size_t height,
                                      size_t depth,
                                      size_t levels,
                                      struct am_texture **texture);

// Makes a "2d" or "buffer" texture whose texels are a buffer's memory. Apple's GPUs need
// `bytes_per_row` to be a multiple of 16. Since revision 5.
am_status am_buffer_as_texture(const struct am_buffer *buffer,
                               const char *kind,
                               const char *format,
                               size_t width,
                               size_t height,
                               size_t bytes_per_row,
                               struct am_texture **texture);

// Makes a texture that shares the texels of another. A view of one level is the way to read and
// write that. Since revision 5.
am_status am_texture_view(const struct am_texture *texture,
                          const struct am_view_options *options,
                          struct am_texture **view);

// Waits for work that uses the texture, and fills each mipmap level but the first from the one
// before. Since revision 5.
am_status am_texture_generate_mipmaps(const struct am_texture *texture);

// The number that stands for a texture in an argument buffer. A dispatch that follows it needs
// am_compute_use_texture. Since revision 5.
am_status am_texture_handle(const struct am_texture *texture, uint64_t *handle);

// Describes a texture, for as long as this handle lives.
am_status am_texture_get_info(const struct am_texture *texture,
                              const struct am_texture_info **info);

// Waits for work that writes the texture, and copies its first level, of `size` bytes, to `data`.
am_status am_texture_read(const struct am_texture *texture, void *data, size_t size);

// Waits for work that uses the texture, and replaces its first level with `size` bytes.
am_status am_texture_write(const struct am_texture *texture, const void *data, size_t size);

// Releases a texture. Its memory lives on while unfinished work uses it.
void am_texture_release(struct am_texture *texture);

// A truth value.
struct am_value am_value_bool(bool truth);

// An integer. Numbers are converted to the type that receives them, and refused if they do not fit.
struct am_value am_value_int(int64_t number);

// An unsigned integer.
struct am_value am_value_uint(uint64_t number);

// A real number.
struct am_value am_value_float(double number);

// The components of a vector, the columns of a matrix, or the elements of an array.
struct am_value am_value_list(const struct am_value *items, size_t count);

// The named fields of a struct, to be packed in Metal's layout.
struct am_value am_value_record(const struct am_value *fields, size_t count);

// Bytes that a launch copies with no conversion.
struct am_value am_value_bytes(const void *data, size_t size);

// A buffer. In a record or a list, it is the value of a pointer. For a `tensor`, its axes in
// reverse are the extents.
struct am_value am_value_buffer(const struct am_buffer *buffer);

// A texture, alone or in a record or a list.
struct am_value am_value_texture(const struct am_texture *texture);

// A sampler, likewise.
struct am_value am_value_sampler(const struct am_sampler *sampler);

// `count` elements of your memory, which hold the results once the launch is done.
struct am_value am_value_array(am_scalar scalar, void *data, size_t count);

// `count` elements of your memory, for a parameter that is not writable.
struct am_value am_value_const_array(am_scalar scalar, const void *data, size_t count);

// This many bytes for a `threadgroup` pointer.
struct am_value am_value_threadgroup(size_t size);

// Anywhere among a launch's arguments: it fails if it runs for longer than this. On cpu and check
// it is also stopped then.
struct am_value am_value_timeout(double seconds);

// `value`, for the parameter, field or function constant called `name`.
struct am_value am_value_named(const char *name, struct am_value value);

// `value`, for the function constant with this index.
struct am_value am_value_indexed(uint32_t index, struct am_value value);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ANYMETAL_H */
