// Queues, groups, semaphores and data of Grand Central Dispatch.
#pragma once

#include <Block.h>
#include <objc/NSObject.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NSEC_PER_SEC 1000000000ull
#define NSEC_PER_MSEC 1000000ull
#define NSEC_PER_USEC 1000ull
#define USEC_PER_SEC 1000000ull

// They are Objective-C objects, so ARC looks after them.
#ifdef __OBJC__
#define OS_OBJECT_USE_OBJC 1
@protocol OS_dispatch_object <NSObject>
@end
typedef NSObject<OS_dispatch_object> *dispatch_object_t;
#define AM_SDK_DISPATCH_TYPE(name) \
    @protocol OS_##name <OS_dispatch_object> \
    @end \
    typedef NSObject<OS_##name> *name##_t
#define AM_SDK_DISPATCH_GLOBAL(type, object) ((type)AM_SDK_BRIDGED(&(object)))
#if __has_feature(objc_arc)
#define AM_SDK_BRIDGED(pointer) ((__bridge id)(void *)(pointer))
#else
#define AM_SDK_BRIDGED(pointer) ((id)(void *)(pointer))
#endif
#else
#define OS_OBJECT_USE_OBJC 0
typedef void *dispatch_object_t;
#define AM_SDK_DISPATCH_TYPE(name) typedef struct name##_s *name##_t
#define AM_SDK_DISPATCH_GLOBAL(type, object) ((type)&(object))
#endif

AM_SDK_DISPATCH_TYPE(dispatch_queue);
AM_SDK_DISPATCH_TYPE(dispatch_queue_attr);
AM_SDK_DISPATCH_TYPE(dispatch_group);
AM_SDK_DISPATCH_TYPE(dispatch_semaphore);
AM_SDK_DISPATCH_TYPE(dispatch_data);
typedef dispatch_queue_t dispatch_queue_global_t;
typedef dispatch_queue_t dispatch_queue_main_t;
typedef void (^dispatch_block_t)(void);
typedef void (*dispatch_function_t)(void *context);

#if !__has_feature(objc_arc)
AM_SDK_EXTERN void dispatch_retain(dispatch_object_t object);
AM_SDK_EXTERN void dispatch_release(dispatch_object_t object);
#endif

typedef uint64_t dispatch_time_t;
#define DISPATCH_TIME_NOW 0ull
#define DISPATCH_TIME_FOREVER (~0ull)
AM_SDK_EXTERN dispatch_time_t dispatch_time(dispatch_time_t base, int64_t nanoseconds);

// Priorities are accepted and make no difference.
typedef AM_SDK_ENUM(unsigned, qos_class_t) {
    QOS_CLASS_USER_INTERACTIVE = 0x21,
    QOS_CLASS_USER_INITIATED = 0x19,
    QOS_CLASS_DEFAULT = 0x15,
    QOS_CLASS_UTILITY = 0x11,
    QOS_CLASS_BACKGROUND = 0x09,
    QOS_CLASS_UNSPECIFIED = 0,
};
#define DISPATCH_QUEUE_PRIORITY_HIGH 2
#define DISPATCH_QUEUE_PRIORITY_DEFAULT 0
#define DISPATCH_QUEUE_PRIORITY_LOW (-2)
#define DISPATCH_QUEUE_PRIORITY_BACKGROUND INT16_MIN

AM_SDK_EXTERN char _dispatch_main_q[];
AM_SDK_EXTERN char _dispatch_queue_attr_concurrent[];
#define DISPATCH_QUEUE_SERIAL NULL
#define DISPATCH_QUEUE_CONCURRENT AM_SDK_DISPATCH_GLOBAL(dispatch_queue_attr_t, _dispatch_queue_attr_concurrent)
#define DISPATCH_APPLY_AUTO NULL

static inline dispatch_queue_t dispatch_get_main_queue(void) {
    return AM_SDK_DISPATCH_GLOBAL(dispatch_queue_t, _dispatch_main_q);
}
AM_SDK_EXTERN __attribute__((noreturn)) void dispatch_main(void);
AM_SDK_EXTERN dispatch_queue_t dispatch_get_global_queue(intptr_t priority, uintptr_t flags);
AM_SDK_EXTERN AM_SDK_RETURNS_RETAINED dispatch_queue_t dispatch_queue_create(const char *label, dispatch_queue_attr_t attributes);
AM_SDK_EXTERN dispatch_queue_attr_t dispatch_queue_attr_make_with_qos_class(dispatch_queue_attr_t attributes, qos_class_t quality, int priority);
AM_SDK_EXTERN const char *dispatch_queue_get_label(dispatch_queue_t queue);

AM_SDK_EXTERN void dispatch_async(dispatch_queue_t queue, dispatch_block_t block);
AM_SDK_EXTERN void dispatch_async_f(dispatch_queue_t queue, void *context, dispatch_function_t work);
AM_SDK_EXTERN void dispatch_sync(dispatch_queue_t queue, dispatch_block_t block);
AM_SDK_EXTERN void dispatch_sync_f(dispatch_queue_t queue, void *context, dispatch_function_t work);
AM_SDK_EXTERN void dispatch_barrier_async(dispatch_queue_t queue, dispatch_block_t block);
AM_SDK_EXTERN void dispatch_barrier_async_f(dispatch_queue_t queue, void *context, dispatch_function_t work);
AM_SDK_EXTERN void dispatch_barrier_sync(dispatch_queue_t queue, dispatch_block_t block);
AM_SDK_EXTERN void dispatch_barrier_sync_f(dispatch_queue_t queue, void *context, dispatch_function_t work);
AM_SDK_EXTERN void dispatch_after(dispatch_time_t when, dispatch_queue_t queue, dispatch_block_t block);
AM_SDK_EXTERN void dispatch_after_f(dispatch_time_t when, dispatch_queue_t queue, void *context, dispatch_function_t work);
AM_SDK_EXTERN void dispatch_apply(size_t count, dispatch_queue_t queue, void (^block)(size_t));
AM_SDK_EXTERN void dispatch_apply_f(size_t count, dispatch_queue_t queue, void *context, void (*work)(void *, size_t));

typedef intptr_t dispatch_once_t;
AM_SDK_EXTERN void dispatch_once(dispatch_once_t *predicate, dispatch_block_t block);
AM_SDK_EXTERN void dispatch_once_f(dispatch_once_t *predicate, void *context, dispatch_function_t work);

AM_SDK_EXTERN AM_SDK_RETURNS_RETAINED dispatch_group_t dispatch_group_create(void);
AM_SDK_EXTERN void dispatch_group_enter(dispatch_group_t group);
AM_SDK_EXTERN void dispatch_group_leave(dispatch_group_t group);
AM_SDK_EXTERN intptr_t dispatch_group_wait(dispatch_group_t group, dispatch_time_t timeout);
AM_SDK_EXTERN void dispatch_group_async(dispatch_group_t group, dispatch_queue_t queue, dispatch_block_t block);
AM_SDK_EXTERN void dispatch_group_async_f(dispatch_group_t group, dispatch_queue_t queue, void *context, dispatch_function_t work);
AM_SDK_EXTERN void dispatch_group_notify(dispatch_group_t group, dispatch_queue_t queue, dispatch_block_t block);
AM_SDK_EXTERN void dispatch_group_notify_f(dispatch_group_t group, dispatch_queue_t queue, void *context, dispatch_function_t work);

AM_SDK_EXTERN AM_SDK_RETURNS_RETAINED dispatch_semaphore_t dispatch_semaphore_create(intptr_t value);
AM_SDK_EXTERN intptr_t dispatch_semaphore_signal(dispatch_semaphore_t semaphore);
AM_SDK_EXTERN intptr_t dispatch_semaphore_wait(dispatch_semaphore_t semaphore, dispatch_time_t timeout);

AM_SDK_EXTERN const dispatch_block_t _dispatch_data_destructor_free;
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT NULL
#define DISPATCH_DATA_DESTRUCTOR_FREE _dispatch_data_destructor_free
AM_SDK_EXTERN AM_SDK_RETURNS_RETAINED dispatch_data_t dispatch_data_create(const void *bytes, size_t size, dispatch_queue_t queue, dispatch_block_t destructor);
AM_SDK_EXTERN AM_SDK_RETURNS_RETAINED dispatch_data_t dispatch_data_create_map(dispatch_data_t data, const void **bytes, size_t *size);
AM_SDK_EXTERN size_t dispatch_data_get_size(dispatch_data_t data);
