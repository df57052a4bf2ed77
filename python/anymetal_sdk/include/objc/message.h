// Sending messages by hand. Cast each function to the method's own type before calling it.
#pragma once

#include <objc/runtime.h>

struct objc_super {
    __unsafe_unretained id receiver;
    __unsafe_unretained Class super_class;
};

AM_SDK_EXTERN void objc_msgSend(void);
AM_SDK_EXTERN void objc_msgSendSuper(void);
#ifdef __x86_64__
AM_SDK_EXTERN void objc_msgSend_fpret(void);
AM_SDK_EXTERN void objc_msgSend_stret(void);
AM_SDK_EXTERN void objc_msgSendSuper_stret(void);
#endif
