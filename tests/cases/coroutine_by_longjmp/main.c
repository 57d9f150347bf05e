/* As in QEMU, coroutines start by makecontext and switch by siglongjmp. */
#include <setjmp.h>

#include "tests/cases/tasks.h"

enum {
	TASKS = 4,
	TURNS = 200
};
static sigjmp_buf home, tasks[TASKS];
static char stacks[TASKS][32768];
static int done;

KEEP void park(int id)
{
	if (!sigsetjmp(tasks[id], 0))
		siglongjmp(home, 1);
}

KEEP void work(int id)
{
	park(id);
	done++;
}

KEEP void body(int id)
{
	for (int i = 0; i < TURNS; i++)
		work(id);
	siglongjmp(home, 1);
}

KEEP void resume(int id, int turn)
{
	ucontext_t first;

	if (sigsetjmp(home, 0))
		return;
	if (turn)
		siglongjmp(tasks[id], 1);
	TASK_INIT(&first, stacks[id], sizeof(stacks[id]), NULL, body, id);
	setcontext(&first);
}

int main(void)
{
	for (int turn = 0; turn <= TURNS; turn++)
		for (int id = 0; id < TASKS; id++)
			resume(id, turn);
	CHECK_EQ(done, TASKS * TURNS);
	return 0;
}
