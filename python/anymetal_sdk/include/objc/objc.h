// The basic types of Objective-C.
#pragma once

#include <anymetal_sdk/definitions.h>

#ifndef __OBJC__
typedef struct objc_class *Class;
typedef struct objc_object *id;
typedef struct objc_selector *SEL;
#define __unsafe_unretained
#endif
struct objc_object {
    __unsafe_unretained Class isa;
};
typedef void (*IMP)(void);

// As on a Mac with the same processor.
#ifdef __aarch64__
typedef bool BOOL;
#else
typedef signed char BOOL;
#endif
#define YES ((BOOL)1)
#define NO ((BOOL)0)

#if defined(__cplusplus) && __cplusplus >= 201103L
#define nil nullptr
#else
#define nil NULL
#endif
#define Nil nil

AM_SDK_EXTERN const char *sel_getName(SEL selector);
AM_SDK_EXTERN SEL sel_registerName(const char *name);
AM_SDK_EXTERN SEL sel_getUid(const char *name);
AM_SDK_EXTERN const char *object_getClassName(id object);

#ifdef __OBJC__
// No loader on Linux knows Objective-C, so each program and library announces its own sections.
#define AM_SDK_SECTIONS(each) \
    each(objc_selrefs) each(objc_protolist) each(objc_classlist) each(objc_catlist)
#define AM_SDK_DECLARE_SECTION(name) \
    extern char __start_##name[] __attribute__((weak, visibility("hidden"))); \
    extern char __stop_##name[] __attribute__((weak, visibility("hidden")));
#define AM_SDK_SECTION_BOUNDS(name) __start_##name, __stop_##name,

AM_SDK_SECTIONS(AM_SDK_DECLARE_SECTION)
AM_SDK_EXTERN void anymetal_load_objc_image(void *const *sections);

__attribute__((constructor(101))) static void anymetal_load_this_objc_image(void) {
    void *const sections[] = {AM_SDK_SECTIONS(AM_SDK_SECTION_BOUNDS)};
    anymetal_load_objc_image(sections);
}
#endif
