/*
 * The patching lock. The order is: the loader's lock for dlopen(), which constructors run under;
 * the turnstile; the loader's lock on its list, which dl_iterate_phdr() takes; the patching lock.
 *
 * glibc does not reopen the list's lock in the child of a fork. So a fork closes the turnstile and
 * waits until no thread is between it and the end of dl_iterate_phdr(). The program's own threads
 * may hold that lock too. Waiting for them could deadlock, so the child reopens it.
 *
 * Where attaching has loaded the library, its fork handlers are the newest and prepare first. One
 * of the program's may then wait for a thread that is in dlopen(). So that thread does not wait at
 * the turnstile if it can help it: the fork looks for new modules when it is done.
 */
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>

#include "arch_stack.h"
#include "base/atfork.h"
#include "base/lock.h"
#include "base/sys.h"
#include "common/signals.h"
#include "module/internal.h"
#include "text/text.h"

#define FORK_WAITS 0x80000000U

static struct lock patching;  /* guards the list of modules and what each mechanism keeps in them */
static struct lock turnstile; /* held by a fork, to keep new visitors out */
static _Atomic uint32_t visitors; /* past the turnstile, and FORK_WAITS */
static atomic_bool acting;
static atomic_bool overdue; /* a module has run without waiting for a fork */
static bool came_late;      /* as that was when the job began; the patching lock guards it */

/* Volatile for signal handlers. A thread is busy from before its first lock to after its last. */
static __thread volatile bool busy, locked;
static __thread volatile unsigned forks_while_busy;

struct job {
	int (*fn)(void *arg);
	void *arg;
	const struct announcement *announcement;
	bool in_loader;
	bool no_wait; /* at the turnstile */
	int result;
};

bool module_locked(void)
{
	return locked;
}

bool module_came_late(void)
{
	return came_late;
}

static int run_job(struct dl_phdr_info *info, size_t size, void *data)
{
	struct job *job = data;

	(void)size;
	lock_acquire(&patching);
	locked = true;
	came_late = atomic_exchange(&overdue, false);
	list_reconcile(info, job->announcement, job->in_loader);
	came_late = false;
	job->result = job->fn ? job->fn(job->arg) : 0;
	locked = false;
	lock_release(&patching);
	return 1;
}

static int run(struct job *job)
{
	if (!acting)
		return -ENOSYS;
	if (busy)
		return -EDEADLK;
	busy = true;
	if (!job->no_wait) {
		lock_acquire(&turnstile);
	} else if (!lock_try(&turnstile)) {
		busy = false;
		return -EAGAIN;
	}
	visitors++;
	lock_release(&turnstile);

	dl_iterate_phdr(run_job, job);

	if (--visitors == FORK_WAITS)
		futex_wake((const void *)&visitors, 1);
	busy = false;
	return job->result;
}

int module_run(int (*fn)(void *arg), void *arg)
{
	return run(&(struct job){ .fn = fn, .arg = arg });
}

static void run_unless_forking(struct job *job)
{
	job->no_wait = atfork_deferred()->count;
	if (!run(job) || !job->no_wait)
		return;
	job->no_wait = !list_must_wait();
	if (job->no_wait)
		overdue = true;
	/* Pairs with catch_up(): the fork sees the mark, or this try finds that it has ended. */
	atomic_thread_fence(memory_order_seq_cst);
	run(job);
}

static void catch_up(void)
{
	atomic_thread_fence(memory_order_seq_cst);
	if (overdue)
		run(&(struct job){ .no_wait = true });
}

void module_announce(uintptr_t init)
{
	run_unless_forking(&(struct job){ .announcement = &(struct announcement){ init } });
}

/* The loader's lock for dlopen() is held, and guards @was_changing. */
void module_loader_changed(void)
{
	static bool was_changing;
	bool changing = namespaces_are_changing();
	int saved_errno = errno;

	if (was_changing && !changing)
		run_unless_forking(&(struct job){ .in_loader = true });
	was_changing = changing;
	errno = saved_errno;
}

static int run_tried(void *data)
{
	const struct job *job = data;
	int result;

	locked = true;
	list_drop_absent();
	result = job->fn ? job->fn(job->arg) : 0;
	locked = false;
	return result;
}

/* The caller may have next to no stack left. The patching lock guards this one. */
static int run_aside(struct job *job)
{
	static _Alignas(16) char stack[64 << 10];
	uint64_t blocked = ~FAULT_SIGNALS, mask = 0;
	int result;

	if (sys(rt_sigprocmask, SIG_BLOCK, &blocked, &mask, sizeof(mask)))
		return -EAGAIN;
	result = arch_call_on_stack(run_tried, job, stack + sizeof(stack));
	signals_restore(mask);
	return result;
}

int module_try_run(int (*fn)(void *arg), void *arg)
{
	int result = -EAGAIN;

	if (!acting)
		return -ENOSYS;
	/* A commit under way may be this thread's, or a stopped one's. A later one will end. */
	if (busy || text_is_busy())
		return -EAGAIN;
	busy = true;
	/* Trying cannot deadlock, and in this order a fork never finds the loader's lock held. */
	if (lock_try(&patching)) {
		if (loader_lock_try()) {
			result = run_aside(&(struct job){ .fn = fn, .arg = arg });
			loader_lock_release();
		}
		lock_release(&patching);
	}
	busy = false;
	return result;
}

static int watch(void *watcher)
{
	list_watch(watcher);
	return 0;
}

void module_watch(struct module_watcher *watcher)
{
	/* Until the first module is announced there is one thread, and no list to update. */
	if (locked || !module_first())
		list_watch(watcher);
	else
		module_run(watch, watcher);
}

static void before_fork(void)
{
	/* A signal handler forks in the middle of a job. The job goes on in both processes. */
	if (busy) {
		forks_while_busy++;
		return;
	}
	busy = true;
	lock_acquire(&turnstile);
	visitors |= FORK_WAITS;
	for (uint32_t now = visitors; now != FORK_WAITS; now = visitors)
		futex_wait((const void *)&visitors, now, 0);
	lock_acquire(&patching);
	text_lock();
}

static void after_fork(void)
{
	if (forks_while_busy) {
		forks_while_busy--;
		return;
	}
	text_unlock();
	visitors = 0;
	lock_release(&patching);
	lock_release(&turnstile);
	busy = false;
	catch_up();
}

static void after_fork_in_child(void)
{
	if (!forks_while_busy && loader_lock_reopen())
		list_recover();
	after_fork();
}

void module_start(void)
{
	loader_lock_find();
	namespaces_find();
	atfork_add(before_fork, after_fork, after_fork_in_child);
	acting = true;
}
