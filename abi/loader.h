/*
 * The loader: code that the command copies into a process in order to call dlopen() there, on a
 * thread that was stopped anywhere. loader/load.c says why that is safe. Assembly includes
 * this file.
 *
 *	borrow.h's code | give up | run | ... | stack | struct loader_setup | other data | heap
 *
 * It stays in the process, since glibc keeps pointers into it.
 */
#ifndef ABI_LOADER_H
#define ABI_LOADER_H

/* A thread that would wait for a lock during LOADER_WATCH_FORKS is sent here instead. */
#define LOADER_GIVE_UP 0x400
/* int run(const char *path, enum loader_step step), for borrow_entry() to call. */
#define LOADER_RUN 0x440
#define LOADER_DATA 0x10000
#define LOADER_STACK_SIZE 0x18000
#define LOADER_SETUP (LOADER_DATA + LOADER_STACK_SIZE)
#define LOADER_HEAP 0x2a000

#ifndef __ASSEMBLER__
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* Each returns 0 or a negative errno: -EAGAIN if the thread should run on before the next try. */
enum loader_step {
	LOADER_WATCH_FORKS,
	LOADER_OPEN_FILE,  /* -ENOEXEC if glibc refuses the library */
	LOADER_OPEN_MEMFD, /* makes a memfd first, for the tracer to fill and to name in @path */
};

enum heap_function {
	HEAP_MALLOC,
	HEAP_CALLOC,
	HEAP_REALLOC,
	HEAP_FREE,
	HEAP_FUNCTIONS
};

/* A word through which ld.so or libc calls the program's allocator. */
struct heap_slot {
	void **address; /* NULL if there is none */
	void *target;
	bool read_only;
};

/* glibc's recursive locks on loading, in the order in which they lie and are taken. */
enum {
	LOCK_LOAD,
	LOCK_LIST,
	LOCK_TLS,
	LOADER_LOCKS
};

/* What the command has found out. The pointers are the process's. */
struct loader_setup {
	/* Written once, since the loader changes what the slots hold. */
	struct loader_slots {
		struct heap_slot ld_so[HEAP_FUNCTIONS], libc[HEAP_FUNCTIONS];
		size_t page_size, heap_size;
	} slots;

	struct loader_glibc {
		void *(*open)(const char *path, int flags);
		int (*add_fork_handlers)(void (*prepare)(void), void (*parent)(void),
		                         void (*child)(void), void *module);
		int *(*errno_location)(void);
		/* NULL in a process without libpthread, which has one thread. */
		int (*lock)(pthread_mutex_t *mutex, const struct timespec *deadline);
		int (*unlock)(pthread_mutex_t *mutex);
		pthread_mutex_t *locks[LOADER_LOCKS]; /* NULL where this glibc has none */
		const volatile int *stack_lock;       /* on the list of threads; or NULL */
		ptrdiff_t dlerror_offset;             /* from errno; 0 if open() leaves it alone */
	} glibc;

	uint64_t reply; /* as in struct borrow_frame */
};

/*
 * pthread_atfork() may wait, so a library that the loader has brought in does not call it. Its
 * ELF entry point returns the handlers instead, and the loader's own handlers call them.
 */
struct fork_handlers {
	size_t count;
	struct fork_handler {
		void (*prepare)(void), (*parent)(void), (*child)(void);
	} each[4];
};
#endif

#endif
