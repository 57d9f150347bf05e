/* As in the manual of makecontext, two coroutines have their stacks among main's local variables.
 */
#include "tests/cases/tasks.h"

enum {
	TURNS = 300
};
static ucontext_t home, tasks[2];
static int steps;

KEEP void step(int id)
{
	steps++;
	SWITCH(&tasks[id], &home);
}

KEEP void body(int id)
{
	for (int i = 0; i < TURNS; i++)
		step(id);
	BARRIER();
}

KEEP void resume(int id)
{
	SWITCH(&home, &tasks[id]);
}

KEEP void chore(void)
{
	BARRIER();
}

int main(void)
{
	char stacks[2][16384];

	for (int id = 0; id < 2; id++)
		TASK_INIT(&tasks[id], stacks[id], sizeof(stacks[id]), &home, body, id);
	for (int i = 0; i <= TURNS; i++) {
		SWITCH(&home, &tasks[0]);
		chore();
		resume(1);
	}
	CHECK(steps == 2 * TURNS);
	return 0;
}
