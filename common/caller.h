/* The functions of libc and other runtimes that depend on their return address. */
#ifndef COMMON_CALLER_H
#define COMMON_CALLER_H

#include <stdbool.h>

/* What a function does with it. */
enum caller_use {
	CALLER_SEEN, /* looks at it, or leaves its stack: a call of it is never diverted */
	CALLER_KEPT, /* returns there twice: nor is a function that jumps to it timed */
};

/* These act for the module that it lies in. They count as of the last kind. */
#define LOADER_FUNCTIONS 5
extern const char *const loader_functions[LOADER_FUNCTIONS + 1];

/* Whether @symbol is of the kind @least, or of a later one. */
bool uses_caller(const char *symbol, enum caller_use least);

#endif
