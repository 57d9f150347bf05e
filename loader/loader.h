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

/* An initialiser with an address in it could become data that needs a relocation. */
static __attribute__((noinline, unused)) long system_call(long number, long a, long b, long c,
                                                          long d)
{
	return borrow_syscall((long[BORROW_SYSCALL_WORDS]){ number, a, b, c, d });
}

/* sys(close, fd) */
#define sys(...) SYS_PADDED(SYS_##__VA_ARGS__, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, ...) system_call(number, a, b, c, d)

/* arch/: the stack and the setup lie where abi/loader.h says. */

extern struct loader_setup setup;

/* Returns loader_step(), run on the loader's stack with the vector registers kept. */
int loader_switch(char *path, enum loader_step step);
int loader_step(char *path, enum loader_step step);
/* Its result instead, if the thread is sent to LOADER_GIVE_UP. */
int loader_give_up(void);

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
/* In place of that, while fork handlers are added. */
int heap_divert_libc(void);
void heap_restore(void);
void *heap_carve(size_t size);

#endif
