/* A timer's handler takes the CPU from coroutines at any instruction, the recorder's too. */
#include "tests/cases/tasks.h"
#include "tests/cases/ticks.h"

enum {
	TASKS = 3
};
static ucontext_t home, tasks[TASKS];
static char stacks[TASKS][65536];
static volatile int running, working[TASKS], finished[TASKS];

KEEP void on_tick(int number)
{
	if (number != SIGALRM || !working[running])
		return;
	SWITCH(&tasks[running], &home);
	TICK_AFTER(50);
}

KEEP void body(int id)
{
	working[id] = 1;
	TICK_AFTER(50);
	for (int i = 0; i < 20000; i++)
		CHECK_EQ(churn(i, i % 4), (i + 1) ^ (i + 1) >> 3);
	working[id] = 0;
	TICK_AFTER(0);
	finished[id] = 1;
}

int main(void)
{
	signal(SIGALRM, on_tick);
	for (int id = 0; id < TASKS; id++)
		TASK_INIT(&tasks[id], stacks[id], sizeof(stacks[id]), &home, body, id);
	for (int id = 0; !finished[0] || !finished[1] || !finished[2]; id = (id + 1) % TASKS) {
		running = id;
		if (!finished[id])
			SWITCH(&home, &tasks[id]);
	}
	return 0;
}
