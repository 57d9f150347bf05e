/* Coroutines on one copied stack wait in the same call at the same address, for different callers.
 */
#include <string.h>

#include "cases/tasks.h"

enum {
	TASKS = 6,
	TURNS = 50,
	STACK = 8192
};
static ucontext_t home, tasks[TASKS];
static char shared[STACK], saved[TASKS][STACK];
static int sum;

KEEP void park(int id)
{
	SWITCH(&tasks[id], &home);
}

KEEP void middle(int id)
{
	park(id);
	BARRIER();
}

#define BODY(name, weight)                      \
	KEEP void name(int id)                  \
	{                                       \
		for (int i = 0; i < TURNS; i++) \
			middle(id);             \
		sum += (weight);                \
	}
BODY(left, 1)
BODY(right, 10)

int main(void)
{
	for (int i = 0; i < TASKS * (TURNS + 1); i++) {
		int id = i % TASKS;

		memcpy(shared, saved[id], STACK);
		if (i < TASKS)
			TASK_INIT(&tasks[id], shared, STACK, &home, id % 2 ? left : right, id);
		SWITCH(&home, &tasks[id]);
		memcpy(saved[id], shared, STACK);
	}
	CHECK_EQ(sum, 33);
	return 0;
}
