#include "cli/views/top/waits.h"

#include "cli/base/clock.h"
#include "cli/base/procfs.h"

#define SHORT_NS 50000 /* a call with less self time is taken to have run throughout */
#define READ_NS NSEC_PER_MSEC
#define SAVED_NS (20 * NSEC_PER_MSEC) /* time that no call took is forgotten, but for this much */

/* A thread that has ended is taken to have waited. */
static void read_cpu_time(struct waits *waits, int tid, uint64_t now_ns)
{
	uint64_t passed = now_ns - waits->read_ns, ran_ns = waits->ran_ns, queued_ns, ran;

	proc_scheduled(tid, &ran_ns, &queued_ns);
	ran = ran_ns - min(ran_ns, waits->ran_ns);
	waits->running_ns = min(waits->running_ns, (uint64_t)SAVED_NS) + ran;
	waits->waiting_ns = min(waits->waiting_ns, (uint64_t)SAVED_NS) + passed - min(ran, passed);
	waits->read_ns = now_ns;
	waits->ran_ns = ran_ns;
}

void waits_begin(struct waits *waits, int tid)
{
	*waits = (struct waits){ 0 };
	read_cpu_time(waits, tid, clock_ns(CLOCK_MONOTONIC));
	/* The thread's first events are a little older than this. */
	waits->running_ns = waits->waiting_ns = SAVED_NS;
}

static uint64_t take(uint64_t *left_ns, uint64_t wanted_ns)
{
	uint64_t taken_ns = min(*left_ns, wanted_ns);

	*left_ns -= taken_ns;
	return taken_ns;
}

void waits_ran(struct waits *waits, uint64_t ns)
{
	take(&waits->running_ns, ns);
}

uint64_t waits_guess(struct waits *waits, int tid, uint64_t self_ns)
{
	uint64_t now_ns, waited_ns = 0;

	if (self_ns < SHORT_NS) {
		waits_ran(waits, self_ns);
		return 0;
	}
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (now_ns - waits->read_ns > READ_NS)
		read_cpu_time(waits, tid, now_ns);
	waits->longest_ns = max(self_ns, waits->longest_ns - waits->longest_ns / 16);
	if (self_ns > waits->longest_ns / 2)
		waited_ns = take(&waits->waiting_ns, self_ns);
	return self_ns - take(&waits->running_ns, self_ns - waited_ns);
}
