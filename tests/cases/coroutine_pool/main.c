/* Four threads take sixteen coroutines from one queue, and make no call of their own in between. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/cases/tasks.h"

enum {
	THREADS = 4,
	TASKS = 16,
	TURNS = 500
};
static ucontext_t tasks[TASKS], homes[TASKS];
static char stacks[TASKS][32768];
static _Atomic int taken[TASKS], next, finished;

KEEP void park(int id)
{
	SWITCH(&tasks[id], &homes[id]);
}

KEEP void dive(int id, int left)
{
	if (left)
		dive(id, left - 1);
	else
		park(id);
	BARRIER();
}

KEEP void body(int id)
{
	for (int i = 0; i < TURNS; i++)
		dive(id, i / 3 % 4);
	finished++;
}

KEEP void *worker(void *unused)
{
	static int turns[TASKS];

	while (finished < TASKS) {
		int id = (int)((unsigned)next++ % TASKS);

		if (id % 5 == 0)
			sched_yield();
		if (atomic_exchange(&taken[id], 1))
			continue;
		SWITCH(&homes[id], &tasks[id]);
		taken[id] = ++turns[id] > TURNS;
	}
	return unused;
}

int main(void)
{
	pthread_t threads[THREADS];

	for (int id = 0; id < TASKS; id++)
		TASK_INIT(&tasks[id], stacks[id], sizeof(stacks[id]), &homes[id], body, id);
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_create(&threads[i], NULL, worker, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
