/* Six coroutines run at the same addresses: each is copied in for its turn, and out again. */
#include <string.h>

#include "cases/tasks.h"

enum {
	TASKS = 6,
	TURNS = 100,
	STACK = 16384
};
static ucontext_t home, tasks[TASKS];
static char shared[STACK], saved[TASKS][STACK];
static int finished;

KEEP int park(int id)
{
	SWITCH(&tasks[id], &home);
	return id;
}

KEEP int dive(int id, int left)
{
	return (left ? dive(id, left - 1) : park(id)) * 3 % 101;
}

KEEP void body(int id)
{
	int want = id;

	for (int i = 0; i <= id; i++)
		want = want * 3 % 101;
	for (int i = 0; i < TURNS; i++)
		CHECK_EQ(dive(id, id), want);
	finished++;
}

KEEP void resume(int id)
{
	memcpy(shared, saved[id], STACK);
	SWITCH(&home, &tasks[id]);
	memcpy(saved[id], shared, STACK);
	BARRIER();
}

int main(void)
{
	for (int id = 0; id < TASKS; id++) {
		TASK_INIT(&tasks[id], shared, STACK, &home, body, id);
		memcpy(saved[id], shared, STACK);
	}
	for (int turn = 0; turn <= TURNS; turn++)
		for (int i = 0; i < TASKS; i++)
			resume((i * 5 + turn) % TASKS);
	CHECK_EQ(finished, TASKS);
	return 0;
}
