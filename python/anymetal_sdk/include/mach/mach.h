// Allocating whole pages.
#pragma once

#include <anymetal_sdk/definitions.h>
#include <mach/mach_time.h>
#include <unistd.h>

typedef unsigned mach_port_t;
typedef mach_port_t vm_map_t, task_t, task_id_token_t;
typedef uintptr_t vm_address_t, vm_offset_t, vm_size_t;

#define KERN_NO_SPACE 3
#define KERN_INVALID_ARGUMENT 4
#define VM_FLAGS_ANYWHERE 1
#define vm_page_size ((vm_size_t)sysconf(_SC_PAGESIZE))

AM_SDK_EXTERN const mach_port_t mach_task_self_;
#define mach_task_self() mach_task_self_

AM_SDK_EXTERN kern_return_t vm_allocate(vm_map_t task, vm_address_t *address, vm_size_t size, int flags);
AM_SDK_EXTERN kern_return_t vm_deallocate(vm_map_t task, vm_address_t address, vm_size_t size);
