/* Coroutines are switched out by a signal handler, which returns when they are resumed. */
#include <signal.h>

#include "tests/cases/tasks.h"

enum {
	TASKS = 3,
	TURNS = 100
};
static ucontext_t home, tasks[TASKS];
static char stacks[TASKS][65536];
static int running, done;

KEEP void preempt(int number)
{
	CHECK_EQ(number, SIGUSR1);
	SWITCH(&tasks[running], &home);
}

KEEP void work(void)
{
	raise(SIGUSR1);
	done++;
}

KEEP void body(int id)
{
	for (int i = 0; i < TURNS; i++) {
		work();
		CHECK_EQ(running, id);
	}
}

int main(void)
{
	signal(SIGUSR1, preempt);
	for (int id = 0; id < TASKS; id++)
		TASK_INIT(&tasks[id], stacks[id], sizeof(stacks[id]), &home, body, id);
	for (int turn = 0; turn <= TURNS; turn++)
		for (running = 0; running < TASKS; running++)
			SWITCH(&home, &tasks[running]);
	CHECK_EQ(done, TASKS * TURNS);
	return 0;
}
