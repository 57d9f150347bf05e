/* Two coroutines in three are dropped half way, and the next one gets the same memory. */
#include "tests/cases/tasks.h"

static ucontext_t home, task;
static char stack[65536];
static int finished;

KEEP void park(void)
{
	SWITCH(&task, &home);
}

KEEP void dive(int left)
{
	if (left)
		dive(left - 1);
	else
		park();
	BARRIER();
}

KEEP void body(int id)
{
	dive(id % 5);
	dive(id % 7);
	finished++;
}

int main(void)
{
	for (int id = 0; id < 300; id++) {
		TASK_INIT(&task, stack, sizeof(stack), &home, body, id);
		for (int turn = 0; turn < (id % 3 ? 2 : 3); turn++)
			SWITCH(&home, &task);
	}
	CHECK_EQ(finished, 100);
	return 0;
}
