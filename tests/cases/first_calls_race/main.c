/* Two threads make each call for the first time at the same moment, and return from it later. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "apart.h"

#define FOUR_TIMES(what) what what what what
#define TIMES_256(what) FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(what))))

static atomic_long arrivals;
static int first_cpu;

/* Each call of it has its own return address. Both threads leave it at once, to make the next. */
KEEP void meet(void)
{
	long everyone = (arrivals++ | 1) + 1;

	for (int spins = 0; arrivals < everyone; spins++)
		if (spins > 2000)
			sched_yield();
}

/* NOLINTNEXTLINE(readability-function-size): it is the number of calls that matters */
KEEP void *work(void *is_second)
{
	if (is_second)
		leave_cpu(first_cpu);
	FOUR_TIMES(TIMES_256(meet();))
	return NULL;
}

int main(void)
{
	pthread_t other;

	first_cpu = sched_getcpu();
	CHECK(!pthread_create(&other, NULL, work, &other));
	work(NULL);
	CHECK(!pthread_join(other, NULL));
	return 0;
}
