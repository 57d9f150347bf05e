/*
 * Giving threads their marks. All of it is lock-free, since it runs in signal handlers. A thread
 * runs nothing when it ends: its record is taken back once the kernel no longer knows its id.
 */
#include "grace/thread.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "base/forward.h"
#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/macros.h"
#include "grace/grace.h"
#include "grace/stack.h"

#define FIRST_BLOCK_THREADS 63
#define THREAD_DESCRIPTOR_WORDS 256

_Static_assert(offsetof(struct grace_thread, guarded) == GRACE_GUARDED, "");
_Static_assert(offsetof(struct grace_thread, guarded_inner) == GRACE_GUARDED_INNER, "");
_Static_assert(offsetof(struct grace_guard, previous) == GRACE_GUARD_PREVIOUS, "");
_Static_assert(sizeof(struct grace_guard) == GRACE_GUARD_SIZE, "");

void glibc_cleanup_push(struct grace_guard *guard, void (*routine)(void *),
                        void *argument) __asm__("_pthread_cleanup_push") __attribute__((weak));
void glibc_cleanup_pop(struct grace_guard *guard, int execute) __asm__("_pthread_cleanup_pop")
	__attribute__((weak));

__thread struct latent_grace_mark *latent_grace_self;
struct grace_block *_Atomic grace_blocks;
_Atomic bool grace_blind;

/* Stands in for libc's list of cleanups where that cannot be found. */
static __thread struct grace_guard *own_cleanups;
/* From own_cleanups to libc's list: the same in every thread, as both are in static TLS. */
static _Atomic uintptr_t cleanups_offset;
/* The process whose thread ids the records hold. A child of vfork or _Fork is not it. */
static _Atomic long home;

struct grace_guard **grace_cleanups(void)
{
	return (struct grace_guard **)((uintptr_t)&own_cleanups + cleanups_offset);
}

bool grace_thread_is_dead(const struct grace_thread *thread)
{
	int owner = thread->owner;
	long pid = sys(getpid);

	return owner > 0 && sys(tgkill, pid, owner, 0) == -ESRCH;
}

/* The caller has made sure that nobody else writes to @thread, waiters apart. */
static void give_back(struct grace_thread *thread)
{
	thread->first = (struct latent_grace_mark){ 0 };
	thread->guarded = 0;
	thread->guarded_inner = 0;
	thread->more = NULL;
	thread->awaited = 0;
	bytes_fill(thread->nested, 0, sizeof(thread->nested));
	thread->owner = GRACE_NOBODY;
}

/* Returns how many records there are, or 0 if so many came free that no more are needed. */
static size_t reclaim(void)
{
	size_t total = 0, freed = 0;

	for (struct grace_block *block = grace_blocks; block; block = block->next) {
		for (size_t i = 0; i < block->used; i++) {
			struct grace_thread *thread = &block->threads[i];
			int owner = thread->owner;

			if (grace_thread_is_dead(thread) && owner > 0 &&
			    atomic_compare_exchange_strong(&thread->owner, &owner, GRACE_SOMEBODY))
				give_back(thread);
			freed += thread->owner == GRACE_NOBODY;
		}
		block->cursor = 0;
		total += block->count;
	}
	return freed > total / 4 ? 0 : max(total, (size_t)FIRST_BLOCK_THREADS);
}

static bool add_block(size_t count)
{
	struct grace_block *block =
		memory_alloc(sizeof(*block) + count * sizeof(block->threads[0]));

	if (!block)
		return false;
	block->count = count;
	block->next = grace_blocks;
	while (!atomic_compare_exchange_weak(&grace_blocks, &block->next, block))
		;
	return true;
}

static struct grace_thread *claim_in(struct grace_block *block, int owner)
{
	size_t i;

	while ((i = block->cursor++) < block->count) {
		size_t used = block->used;
		int nobody = GRACE_NOBODY;

		while (used <= i && !atomic_compare_exchange_weak(&block->used, &used, i + 1))
			;
		if (!atomic_compare_exchange_strong(&block->threads[i].owner, &nobody, owner))
			continue;
		/* This sends the first guarded section to grace_make_room(). */
		block->threads[i].guarded = GRACE_ABANDONED;
		return &block->threads[i];
	}
	return NULL;
}

static struct grace_thread *claim(void)
{
	bool at_home = sys(getpid) == home;
	int owner = at_home ? (int)sys(gettid) : GRACE_SOMEBODY;

	for (;;) {
		size_t wanted;

		for (struct grace_block *block = grace_blocks; block; block = block->next) {
			struct grace_thread *thread = claim_in(block, owner);

			if (thread)
				return thread;
		}
		wanted = at_home ? reclaim() : FIRST_BLOCK_THREADS;
		if (wanted && !add_block(wanted))
			return NULL;
	}
}

/* Fills the pointer at @link with a new record, unless a signal handler has just done so. */
static struct grace_thread *claim_into(void *link)
{
	struct grace_thread **thread = link;
	uint64_t mask = signals_block();

	if (!*thread)
		*thread = claim();
	signals_restore(mask);
	return *thread;
}

static bool on_signal_stack(void)
{
	stack_t stack = { 0 };

	sys(sigaltstack, NULL, &stack);
	return stack.ss_flags & SS_ONSTACK;
}

/* A section that is beginning. Others in its frame may lie below its canary, but not below this. */
struct newcomer {
	uintptr_t canary, stack;
};

/* Whether a section of the calling thread can have @mark. True nesting makes no system call. */
static bool is_free(struct latent_grace_mark *mark, struct newcomer here, bool try_hard)
{
	uintptr_t object = __atomic_load_n(&mark->object, __ATOMIC_RELAXED);
	uintptr_t canary = mark->canary;

	if (object && object != GRACE_ABANDONED && canary != here.canary) {
		if (!canary || (canary > here.stack && !try_hard))
			return false;
		if (!stack_canary_is_gone(canary) &&
		    (!stack_is_above(here.stack, canary) || on_signal_stack()))
			return false;
	}
	__atomic_store_n(&mark->canary, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&mark->object, 0, __ATOMIC_RELEASE);
	return true;
}

static struct latent_grace_mark *find_mark(struct grace_thread *thread, struct newcomer here,
                                           bool try_hard)
{
	if (is_free(&thread->first, here, try_hard))
		return &thread->first;
	for (size_t i = 0; i < GRACE_NESTED_MARKS; i++)
		if (is_free(&thread->nested[i], here, try_hard))
			return &thread->nested[i];
	return NULL;
}

struct latent_grace_mark *latent_grace_nest(struct latent_grace_section *section)
{
	FORWARD(latent_grace_nest, section);

	static struct latent_grace_mark unseen;
	struct grace_thread *thread = grace_self() ?: claim_into(&latent_grace_self);
	struct newcomer here = { (uintptr_t)&section->canary,
		                 (uintptr_t)__builtin_frame_address(0) };

	for (; thread; thread = thread->more ?: claim_into(&thread->more)) {
		struct latent_grace_mark *mark = find_mark(thread, here, false);

		if (!mark && !thread->more)
			mark = find_mark(thread, here, true);
		if (mark)
			return mark;
	}
	grace_blind = true;
	return &unseen;
}

void grace_abandon(void *unused)
{
	struct grace_thread *thread = grace_self();

	(void)unused;
	__atomic_store_n(&thread->guarded_inner, 0, __ATOMIC_RELEASE);
	__atomic_store_n(&thread->guarded, 0, __ATOMIC_RELEASE);
}

/* Cancellation runs the guard and unlinks it before it comes here; an exception does neither. */
_Unwind_Reason_Code grace_personality(int version, _Unwind_Action actions,
                                      _Unwind_Exception_Class class,
                                      struct _Unwind_Exception *exception,
                                      struct _Unwind_Context *context)
{
	struct grace_thread *thread = grace_self();
	struct grace_guard *guard = thread && thread->cleanups ? *thread->cleanups : NULL;

	(void)version, (void)class, (void)exception, (void)context;
	if (thread && thread->guarded != GRACE_ABANDONED && actions & _UA_CLEANUP_PHASE) {
		grace_abandon(NULL);
		atomic_signal_fence(memory_order_seq_cst);
		if (guard && guard->routine == grace_abandon)
			*thread->cleanups = guard->previous;
	}
	return _URC_CONTINUE_UNWIND;
}

/* A longjmp from a signal stack that lies above the guard empties the list without running it. */
bool grace_guard_is_lost(const struct grace_thread *thread)
{
	uintptr_t list = (uintptr_t)thread->cleanups;

	return !memory_compare(list, 0) && !memory_compare(list + sizeof(uint32_t), 0);
}

bool grace_make_room(void)
{
	struct grace_thread *thread = grace_self() ?: claim_into(&latent_grace_self);

	if (!thread)
		return false;
	if (__atomic_load_n(&thread->guarded, __ATOMIC_RELAXED) == GRACE_ABANDONED)
		thread->cleanups = grace_cleanups();
	else if (*thread->cleanups)
		return false;
	grace_abandon(NULL);
	return true;
}

/* Only the thread that forked lives on, under a new id. */
static void after_fork(void)
{
	const int kept = GRACE_SOMEBODY - 1;
	int tid = (int)sys(gettid);
	uint64_t mask = signals_block();

	for (struct grace_thread *thread = grace_self(); thread; thread = thread->more)
		thread->owner = kept;
	for (struct grace_block *block = grace_blocks; block; block = block->next) {
		for (size_t i = 0; i < block->used; i++) {
			if (block->threads[i].owner == kept)
				block->threads[i].owner = tid;
			else
				give_back(&block->threads[i]);
		}
		block->cursor = 0;
	}
	home = sys(getpid);
	signals_restore(mask);
}

/* Finds the head of libc's list by pushing on it and seeing which word of the thread changes. */
static void locate_cleanups(void)
{
	struct grace_guard *volatile *words = (struct grace_guard **)pthread_self();
	struct grace_guard guard;
	size_t i = 0;

	if (!glibc_cleanup_push || !glibc_cleanup_pop)
		return;
	glibc_cleanup_push(&guard, grace_abandon, NULL);
	while (i < THREAD_DESCRIPTOR_WORDS && words[i] != &guard)
		i++;
	glibc_cleanup_pop(&guard, 0);
	if (i < THREAD_DESCRIPTOR_WORDS && words[i] == guard.previous)
		cleanups_offset = (uintptr_t)&words[i] - (uintptr_t)&own_cleanups;
}

static void prepare(void)
{
	locate_cleanups();
	if (!pthread_atfork(NULL, NULL, after_fork))
		home = sys(getpid);
}

void grace_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, prepare);
}
