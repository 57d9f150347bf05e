/* What the loader's files share. It has no libc and no relocations, so every name is hidden. */
#ifndef LOADER_LOADER_H
#define LOADER_LOADER_H

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "abi/loader.h"
#include "common/macros.h"

#pragma GCC visibility push(hidden)
#include "abi/borrow.h"

/* How long one try waits for each lock, and for the forks that are under way. */
#define PATIENCE_NS (NSEC_PER_MSEC / 2)

#define sys(name, ...) borrow_syscall((long[BORROW_SYSCALL_WORDS]){ SYS_##name, __VA_ARGS__ })

/* arch/: the stack and the setup lie where abi/loader.h says. */

extern struct loader_setup setup;

/* Returns loader_step(), run on the loader's stack with the vector registers kept. */
int loader_switch(char *path, enum loader_step step);
int loader_step(char *path, enum loader_step step);

void *thread_pointer(void);
/* Where the thread's control block points to its table of TLS blocks. */
void **thread_tls_table(void);

/* gate.c: keeps fork() out. */

int gate_install(void);
/* False, with the gate open again, if a fork is under way. */
bool gate_close(void);
void gate_open(void);
/* While it is closed: has every later fork call @handlers. */
void gate_chain(const struct fork_handlers *handlers);

/* heap.c: stands in for the program's allocator, for the calling thread. */

int heap_divert(void);
void heap_restore(void);

#endif
