/*
 * dlopen() and its like act for the module that they return to, which a thunk is no part of. A
 * timed function can jump to them through any pointer, so they get sites that take the thunk off
 * again.
 */
#ifndef RECORD_LOADER_H
#define RECORD_LOADER_H

#include <stdbool.h>

/*
 * Set and clear those sites' listeners, for the next commit, under the patching lock. libc is left
 * alone for as long as no module imports such a function. False if a module has a pointer to one
 * that can get no site.
 */
bool loader_guard(void);
void loader_unguard(void);

#endif
