/*
 * dlopen() on a thread that was stopped anywhere, and may hold any lock. That is safe if the call
 * never waits for the program, and changes nothing that the thread was in the middle of. So before
 * it begins, the loader gets all that it will need, or else gives up and lets the thread run on:
 *
 *	glibc's locks on loading	are taken first, with a time limit
 *	the allocator			is replaced: heap.c
 *	the lock on the list of threads	is seen free, and no later holder can wait for this thread
 *	other threads' forks		wait: gate.c
 *	errno, dlerror() and TLS table	are set aside
 */
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "loader/loader.h"

#define TLS_ENTRIES 64

/* A table of TLS blocks has its length in the entry before the first. */
struct tls_entry {
	size_t length;
	void *unused;
};

static void unlock_first(size_t count)
{
	while (setup.glibc.unlock && count--)
		if (setup.glibc.locks[count])
			setup.glibc.unlock(setup.glibc.locks[count]);
}

/*
 * The locks are recursive, but this thread's own dlopen() must not be entered. It may hold the lock
 * on the list alone, which means that it is in dl_iterate_phdr().
 */
static bool take_lock(size_t number, const struct timespec *deadline)
{
	pthread_mutex_t *mutex = setup.glibc.locks[number];
	unsigned most = number == LOCK_LIST ? UINT32_MAX : 1;

	if (!mutex)
		return true;
	if (!setup.glibc.lock)
		return mutex->__data.__count < most;
	/* This thread may be half-way through releasing it. */
	if (mutex->__data.__owner && !mutex->__data.__count)
		return false;
	if (setup.glibc.lock(mutex, deadline))
		return false;
	if (mutex->__data.__count <= most)
		return true;
	setup.glibc.unlock(mutex);
	return false;
}

static bool take_locks(void)
{
	struct timespec deadline = { 0 };
	size_t taken = 0;

	sys(clock_gettime, CLOCK_REALTIME, (long)&deadline);
	deadline.tv_nsec += (long)PATIENCE_NS;
	deadline.tv_sec += deadline.tv_nsec / (long)NSEC_PER_SEC;
	deadline.tv_nsec %= (long)NSEC_PER_SEC;
	while (taken < LOADER_LOCKS && take_lock(taken, &deadline))
		taken++;
	if (taken < LOADER_LOCKS)
		unlock_first(taken);
	return taken == LOADER_LOCKS;
}

/* It comes from the heap, since ld.so grows it with realloc(), and exits if that fails. */
static struct tls_entry *spare_tls_table(void)
{
	static struct tls_entry *table;

	if (!table) {
		table = heap_carve(TLS_ENTRIES * sizeof(*table));
		table->length = TLS_ENTRIES - 2;
	}
	return table + 1;
}

/* The thread's real table catches up by itself, as every other thread's does. */
static struct link_map *open_aside(const char *path)
{
	void *none = NULL, **message = &none, *old_message, *old_table = *thread_tls_table();
	struct link_map *library;

	if (setup.glibc.dlerror_offset)
		message =
			(void *)((char *)setup.glibc.errno_location() + setup.glibc.dlerror_offset);
	old_message = *message;
	*message = NULL;
	*thread_tls_table() = spare_tls_table();

	/* Global, so that later modules find its __gmon_start__. */
	library = setup.glibc.open(path, RTLD_NOW | RTLD_GLOBAL);

	*thread_tls_table() = old_table;
	*message = old_message;
	return library;
}

static int open_library(char *path, enum loader_step step)
{
	const struct fork_handlers *(*get_handlers)(void);
	struct link_map *library;
	long fd = 0;

	if (step == LOADER_OPEN_MEMFD)
		fd = sys(memfd_create, (long)"liblatent.so", MFD_CLOEXEC);
	if (fd < 0)
		return (int)fd;
	library = open_aside(path);
	if (step == LOADER_OPEN_MEMFD)
		sys(close, fd);
	if (!library)
		return -ENOEXEC;
	get_handlers = (void *)(library->l_addr + ((const ElfW(Ehdr) *)library->l_addr)->e_entry);
	gate_chain(get_handlers());
	return 0;
}

static int load_locked(char *path, enum loader_step step)
{
	int error = heap_divert();

	if (!error && setup.glibc.stack_lock && *setup.glibc.stack_lock)
		error = -EAGAIN;
	if (!error)
		error = open_library(path, step);
	heap_restore();
	return error;
}

static int load(char *path, enum loader_step step)
{
	int error = -EAGAIN;

	if (!gate_close())
		return error;
	if (take_locks()) {
		error = load_locked(path, step);
		unlock_first(LOADER_LOCKS);
	}
	gate_open();
	return error;
}

int loader_step(char *path, enum loader_step step)
{
	int saved_errno = *setup.glibc.errno_location();
	int error = step == LOADER_WATCH_FORKS ? gate_install() : load(path, step);

	*setup.glibc.errno_location() = saved_errno;
	return error;
}

/* A thread whose tracer has died may still be on the stack, but not one of a forked parent. */
__attribute__((section(".text.run"), used)) static int run(char *path, enum loader_step step)
{
	static _Atomic long busy_in;
	long process = sys(getpid);
	int error;

	if (atomic_exchange(&busy_in, process) == process)
		return -EAGAIN;
	error = loader_switch(path, step);
	busy_in = 0;
	return error;
}
