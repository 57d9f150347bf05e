/* 100,000 coroutines on adjacent stacks of 2 KiB hand over to one another directly. */
#include <stdlib.h>

#include "tests/cases/tasks.h"

enum {
	TASKS = 100000,
	STACK = 2048
};
static ucontext_t *tasks;
static int finished;

KEEP void park(int id)
{
	SWITCH(&tasks[id], &tasks[id ? id - 1 : TASKS - 1]);
}

KEEP void even(int id)
{
	park(id);
	park(id);
	finished++;
}

KEEP void odd(int id)
{
	for (int i = 0; i < 2; i++)
		park(id);
	finished++;
}

int main(void)
{
	char *stacks = malloc((size_t)TASKS * STACK);

	tasks = calloc(TASKS + 1, sizeof(*tasks));
	CHECK(stacks && tasks);
	for (int id = 0; id < TASKS; id++)
		TASK_INIT(&tasks[id], stacks + (size_t)id * STACK, STACK,
		          &tasks[id ? id - 1 : TASKS], id % 2 ? odd : even, id);
	SWITCH(&tasks[TASKS], &tasks[TASKS - 1]);
	CHECK_EQ(finished, TASKS);
	return 0;
}
