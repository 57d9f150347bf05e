/* The writer's side: waiting for marks, and freeing what no mark names. */
#include "grace/grace.h"

#include <errno.h>
#include <linux/membarrier.h>

#include "base/sys.h"
#include "common/macros.h"
#include "grace/stack.h"
#include "grace/thread.h"
#include "text/text.h"

#define SPINS 200
#define FIRST_PAUSE_NS 10000
#define LONGEST_PAUSE_NS (5 * NSEC_PER_MSEC)
#define PATIENCE_INSIDE_NS (2 * NSEC_PER_SEC)
#define PATIENCE_INLINE_NS (10 * NSEC_PER_SEC)

/* One mark of one thread. Only inline sections have a canary. */
struct reader {
	struct grace_thread *thread;
	uintptr_t *object;
	uintptr_t *canary;
};

/* Pairs with the compiler barrier between a reader's mark and its first load. */
static int barrier_everywhere(void)
{
	long error = sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0);

	if (error == -EPERM && !sys(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0))
		error = sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0);
	if (error && text_sync_cores())
		return (int)sys(membarrier, MEMBARRIER_CMD_GLOBAL, 0);
	return 0;
}

static bool is_own(const struct grace_thread *thread)
{
	for (const struct grace_thread *own = grace_self(); own; own = own->more)
		if (own == thread)
			return true;
	return false;
}

#define MARKS_PER_THREAD (3 + GRACE_NESTED_MARKS)

static struct reader reader_at(struct grace_thread *thread, size_t index)
{
	struct latent_grace_mark *mark;

	if (index < 2)
		return (struct reader){ thread, index ? &thread->guarded_inner : &thread->guarded,
			                NULL };
	mark = index == 2 ? &thread->first : &thread->nested[index - 3];
	return (struct reader){ thread, &mark->object, &mark->canary };
}

/* Calls @visit for each mark that names @object. Returns the last result that is not 0. */
static int for_each_reader(const void *object, int (*visit)(struct reader *, uintptr_t watched))
{
	uintptr_t watched = (uintptr_t)object | GRACE_WATCHED;
	int result = 0;

	for (struct grace_block *block = grace_blocks; block; block = block->next) {
		for (size_t i = 0, used = block->used; i < used * MARKS_PER_THREAD; i++) {
			struct reader reader = reader_at(&block->threads[i / MARKS_PER_THREAD],
			                                 i % MARKS_PER_THREAD);

			if ((__atomic_load_n(reader.object, __ATOMIC_ACQUIRE) | GRACE_WATCHED) ==
			    watched)
				result = visit(&reader, watched) ?: result;
		}
	}
	return result;
}

static int watch(struct reader *reader, uintptr_t watched)
{
	uintptr_t object = watched & ~GRACE_WATCHED;

	__atomic_compare_exchange_n(reader->object, &object, watched, false, __ATOMIC_SEQ_CST,
	                            __ATOMIC_SEQ_CST);
	return 0;
}

/* Acquire: pairs with the release by which a reader clears or changes its mark. */
static bool still_holds(const struct reader *reader, uintptr_t watched)
{
	return __atomic_load_n(reader->object, __ATOMIC_ACQUIRE) == watched;
}

static bool is_abandoned(const struct reader *reader)
{
	int owner = reader->thread->owner;
	uintptr_t canary;

	/* After _Fork, the caller's own record holds an id from the parent. */
	if (!is_own(reader->thread) && grace_thread_is_dead(reader->thread))
		return true;
	if (!reader->canary)
		return grace_guard_is_lost(reader->thread);
	canary = __atomic_load_n(reader->canary, __ATOMIC_ACQUIRE);
	if (!canary)
		return false;
	return stack_canary_is_gone(canary) || (owner > 0 && !is_own(reader->thread) &&
	                                        stack_is_above(stack_pointer_of(owner), canary));
}

/*
 * A reader orders its stores to the mark, its stack and its list of cleanups for the compiler
 * alone. The first barrier shows what it stored before the mark; the second, that it has left the
 * section.
 */
static bool is_surely_abandoned(const struct reader *reader)
{
	return is_abandoned(reader) && !barrier_everywhere() && is_abandoned(reader) &&
	       !barrier_everywhere();
}

/*
 * The evidence is gathered while the thread runs on. If it left in the meantime, its own store
 * has wiped GRACE_WATCHED and the exchange fails.
 */
static int is_busy(struct reader *reader, uintptr_t watched)
{
	if (still_holds(reader, watched) && is_surely_abandoned(reader))
		__atomic_compare_exchange_n(reader->object, &(uintptr_t){ watched },
		                            GRACE_ABANDONED, false, __ATOMIC_SEQ_CST,
		                            __ATOMIC_SEQ_CST);
	return still_holds(reader, watched);
}

/* Whether the caller is in a section on @object or, if that is 0, in any. */
static bool caller_holds(uintptr_t object)
{
	for (struct grace_thread *thread = grace_self(); thread; thread = thread->more) {
		for (size_t i = 0; i < MARKS_PER_THREAD; i++) {
			struct reader reader = reader_at(thread, i);
			uintptr_t held =
				__atomic_load_n(reader.object, __ATOMIC_RELAXED) & ~GRACE_WATCHED;

			if ((object ? held == object : held > GRACE_ABANDONED) &&
			    !is_abandoned(&reader))
				return true;
		}
	}
	return false;
}

static bool waits_for_caller(const struct grace_thread *thread)
{
	uintptr_t awaited = thread->awaited;

	return awaited && caller_holds(awaited);
}

static int outwait(struct reader *reader, uintptr_t watched)
{
	uint64_t start, pause = FIRST_PAUSE_NS;
	uint32_t never = 0;
	bool inside;

	if (is_own(reader->thread))
		return 0;
	watch(reader, watched);
	for (int i = 0; i < SPINS; i++)
		if (!still_holds(reader, watched))
			return 0;

	inside = caller_holds(0);
	start = sys_now();
	for (;;) {
		uint64_t waited;

		futex_wait(&never, 0, pause);
		pause = min(pause * 2, (uint64_t)LONGEST_PAUSE_NS);
		waited = sys_now() - start;
		if (!is_busy(reader, watched))
			return 0;
		if (inside && (waits_for_caller(reader->thread) || waited > PATIENCE_INSIDE_NS))
			return -EDEADLK;
		if (reader->canary && waited > PATIENCE_INLINE_NS)
			return -ETIMEDOUT;
	}
}

static void set_awaited(const void *object)
{
	for (struct grace_thread *thread = grace_self(); thread; thread = thread->more)
		thread->awaited = (uintptr_t)object;
}

int grace_wait(const void *object)
{
	int error = barrier_everywhere();

	if (error)
		return error;
	set_awaited(object);
	error = for_each_reader(object, outwait);
	set_awaited(NULL);
	return grace_blind ? -ENOMEM : error;
}

void grace_retire(struct grace_list *list, struct grace_node *node, const void *object)
{
	node->object = object;
	node->next = list->fresh;
	list->fresh = node;
}

void grace_collect(struct grace_list *list, void (*release)(struct grace_node *node))
{
	struct grace_node **link = &list->held, *node;

	if (list->fresh && !barrier_everywhere()) {
		while ((node = list->fresh)) {
			list->fresh = node->next;
			for_each_reader(node->object, watch);
			node->next = list->held;
			list->held = node;
		}
	}
	while (!grace_blind && (node = *link)) {
		if (for_each_reader(node->object, is_busy)) {
			link = &node->next;
		} else {
			*link = node->next;
			release(node);
		}
	}
}
