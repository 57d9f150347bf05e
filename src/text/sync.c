/* Making the other cores serialise: by membarrier(), or else by one of two side effects. */
#include <errno.h>
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <time.h>

#include "base/memory.h"
#include "base/sys.h"
#include "common/macros.h"
#include "text/commit.h"

#define MOST_CPUS 2048
#define WORD_BITS (8 * sizeof(long))
#define SETTLE_NS (20 * NSEC_PER_MSEC) /* two ticks of the slowest scheduler clock */

static long membarrier_register(void)
{
	return sys(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
}

/*
 * Registering takes microseconds while there is one thread and an RCU grace period afterwards, so
 * it cannot be put off. It lasts through fork.
 */
void sync_prepare(void)
{
	if (text_never_threaded())
		membarrier_register();
}

static bool sync_by_membarrier(void)
{
	long error = sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);

	if (error == -EPERM && !membarrier_register())
		error = sys(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
	return !error;
}

/* To take a dirty page away, the kernel interrupts each core that may have it in its TLB. */
static bool sync_by_unmapping(void)
{
	static _Atomic int interrupts = -1;

	if (interrupts < 0)
		interrupts = arch_unmap_interrupts();

	volatile char *page = interrupts ? memory_alloc(1) : NULL;

	if (!page)
		return false;
	*page = 1;
	return !sys(munmap, page, 1);
}

/* Once this thread has run on a core, whatever ran there before has been switched out. */
static bool sync_by_visiting(void)
{
	unsigned long home[MOST_CPUS / WORD_BITS], away[MOST_CPUS / WORD_BITS];
	long size = sys(sched_getaffinity, 0, sizeof(home), home);
	bool visited = false, missed = false;

	if (size <= 0)
		return false;
	for (size_t cpu = 0; cpu < 8 * (size_t)size && !missed; cpu++) {
		for (size_t i = 0; i < (size_t)size / sizeof(long); i++)
			away[i] = i == cpu / WORD_BITS ? 1UL << cpu % WORD_BITS : 0;

		long error = sys(sched_setaffinity, 0, size, away);

		visited |= !error;
		missed = error && error != -EINVAL; /* offline, or outside our cpuset */
	}
	if (visited)
		sys(sched_setaffinity, 0, size, home);
	return visited && !missed;
}

int text_sync_cores(void)
{
	atomic_thread_fence(memory_order_seq_cst);
	if (!sync_by_membarrier() && !sync_by_unmapping() && !text_only_thread() &&
	    !sync_by_visiting())
		return -ENOSYS;
	text_count(&text_counters.syncs, 1);
	return 0;
}

void sleep_for(long nanoseconds)
{
	struct timespec left = { .tv_nsec = nanoseconds };

	/* nanosleep() would overwrite what restarts a borrowed thread's own wait. */
	while (sys(ppoll, NULL, 0, &left, NULL) == -EINTR)
		;
}

void sync_cores_or_wait(void)
{
	if (text_sync_cores())
		sleep_for(SETTLE_NS);
}
