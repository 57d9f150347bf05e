/* Fork handlers for the library's start-up, which may run on a borrowed thread. */
#ifndef BASE_ATFORK_H
#define BASE_ATFORK_H

#include "abi/loader.h"

/* As pthread_atfork(), with all three handlers. Only from the library's constructor. */
void atfork_add(void (*prepare)(void), void (*parent)(void), void (*child)(void));

/* The shared library's entry point: the handlers that were left for the loader to call. */
const struct fork_handlers *atfork_deferred(void);

#endif
