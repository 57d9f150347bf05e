/* libc's wrappers get no site on this CPU. x86_64/arch_wrapper.h describes the names. */
#ifndef ARCH_WRAPPER_H
#define ARCH_WRAPPER_H

#include <stddef.h>

#define ARCH_WRAPPER_STUB_SIZE 0

#define arch_wrapper_site(entry, call) ((void)(entry), *(call) = 0)
#define arch_wrapper_stub NULL

#endif
