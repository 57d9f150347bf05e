/*
 * dlopen() and its like act for the module that they return to, which a thunk is no part of. A
 * timed function can jump to them through any pointer, so they get sites that take the thunk off
 * again.
 */
#ifndef RECORD_LOADER_H
#define RECORD_LOADER_H

#include <stdbool.h>

/* Sets or clears those sites' listeners, for the next commit. Needs the patching lock. */
void loader_guard(bool on);

#endif
