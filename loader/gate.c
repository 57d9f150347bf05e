/*
 * A child that is forked during dlopen() inherits half a library and a lock that nobody will
 * release. So the loader has fork handlers, in which a fork waits until the load has ended. They
 * are the newest, and so run before those that take the allocator's locks or the program's.
 */
#include <limits.h>

#include "loader/loader.h"

static bool installed;
/* Each side changes its own word and then reads the other's. */
static _Atomic uint32_t closed, forks;
static const struct fork_handlers *chained;

static void wake(_Atomic uint32_t *word)
{
	sys(futex, (long)word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void leave(void)
{
	if (!--forks && closed)
		wake(&forks);
}

static void prepare(void)
{
	for (forks++; closed; forks++) {
		leave();
		sys(futex, (long)&closed, FUTEX_WAIT_PRIVATE, true);
	}
	for (size_t i = chained ? chained->count : 0; i--;)
		chained->each[i].prepare();
}

/* A process's only thread may have been in fork() when the handlers were added: @forks is 0. */
static void parent(void)
{
	if (!forks)
		return;
	for (size_t i = 0; chained && i < chained->count; i++)
		chained->each[i].parent();
	leave();
}

static void child(void)
{
	installed = true;
	for (size_t i = 0; forks && chained && i < chained->count; i++)
		chained->each[i].child();
	closed = false;
	forks = 0;
}

int gate_install(void)
{
	int error = installed ? 0 : heap_divert_libc();

	if (!installed && !error && setup.glibc.add_fork_handlers(prepare, parent, child, NULL))
		error = -ENOMEM;
	heap_restore();
	installed = !error;
	return error;
}

int loader_give_up(void)
{
	heap_restore();
	return -EAGAIN;
}

bool gate_close(void)
{
	const struct timespec patience = { .tv_nsec = PATIENCE_NS };
	uint32_t seen;

	closed = true;
	seen = forks;
	if (seen)
		sys(futex, (long)&forks, FUTEX_WAIT_PRIVATE, seen, (long)&patience);
	if (!seen || !forks)
		return true;
	gate_open();
	return false;
}

void gate_open(void)
{
	closed = false;
	wake(&closed);
}

void gate_chain(const struct fork_handlers *handlers)
{
	chained = handlers;
}
