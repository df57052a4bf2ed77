// Looking at classes and making them while the program runs. Release what is named `copy` with `free`.
#pragma once

#include <objc/objc.h>

typedef struct objc_method *Method;
typedef struct objc_ivar *Ivar;
#ifdef __OBJC__
@class Protocol;
#else
typedef struct objc_object Protocol;
#endif

AM_SDK_EXTERN Class objc_getClass(const char *name);
AM_SDK_EXTERN Class objc_lookUpClass(const char *name);
AM_SDK_EXTERN Class *objc_copyClassList(unsigned *count);
AM_SDK_EXTERN Class object_getClass(id object);
AM_SDK_EXTERN const char *class_getName(Class cls);
AM_SDK_EXTERN Class class_getSuperclass(Class cls);
AM_SDK_EXTERN BOOL class_isMetaClass(Class cls);
AM_SDK_EXTERN size_t class_getInstanceSize(Class cls);
AM_SDK_EXTERN BOOL class_respondsToSelector(Class cls, SEL selector);
AM_SDK_EXTERN BOOL class_conformsToProtocol(Class cls, Protocol *protocol);
AM_SDK_EXTERN Method class_getInstanceMethod(Class cls, SEL selector);
AM_SDK_EXTERN Method class_getClassMethod(Class cls, SEL selector);
AM_SDK_EXTERN Method *class_copyMethodList(Class cls, unsigned *count);
AM_SDK_EXTERN Ivar class_getInstanceVariable(Class cls, const char *name);

AM_SDK_EXTERN Class objc_allocateClassPair(Class superclass, const char *name, size_t extraBytes);
AM_SDK_EXTERN void objc_registerClassPair(Class cls);
AM_SDK_EXTERN BOOL class_addMethod(Class cls, SEL selector, IMP implementation, const char *types);
AM_SDK_EXTERN BOOL class_addIvar(Class cls, const char *name, size_t size, uint8_t log2Alignment, const char *type);
AM_SDK_EXTERN BOOL class_addProtocol(Class cls, Protocol *protocol);

AM_SDK_EXTERN SEL method_getName(Method method);
AM_SDK_EXTERN IMP method_getImplementation(Method method);
AM_SDK_EXTERN IMP method_setImplementation(Method method, IMP implementation);
AM_SDK_EXTERN void method_exchangeImplementations(Method first, Method second);
AM_SDK_EXTERN const char *method_getTypeEncoding(Method method);

AM_SDK_EXTERN const char *ivar_getName(Ivar ivar);
AM_SDK_EXTERN const char *ivar_getTypeEncoding(Ivar ivar);
AM_SDK_EXTERN ptrdiff_t ivar_getOffset(Ivar ivar);

AM_SDK_EXTERN Protocol *objc_getProtocol(const char *name);
AM_SDK_EXTERN const char *protocol_getName(Protocol *protocol);
AM_SDK_EXTERN BOOL sel_isEqual(SEL first, SEL second);

typedef AM_SDK_ENUM(uintptr_t, objc_AssociationPolicy) {
    OBJC_ASSOCIATION_ASSIGN = 0,
    OBJC_ASSOCIATION_RETAIN_NONATOMIC = 1,
    OBJC_ASSOCIATION_COPY_NONATOMIC = 3,
    OBJC_ASSOCIATION_RETAIN = 01401,
    OBJC_ASSOCIATION_COPY = 01403,
};

AM_SDK_EXTERN void objc_setAssociatedObject(id object, const void *key, id value, objc_AssociationPolicy policy);
AM_SDK_EXTERN id objc_getAssociatedObject(id object, const void *key);

// The number of objects that are allocated now. It is anymetal's own, for finding leaks.
AM_SDK_EXTERN size_t anymetal_live_objects(void);
