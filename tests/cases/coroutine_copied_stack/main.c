/* Six coroutines share one stack by copying it, and wait at different depths. */
#include "tests/cases/copied.h"

static int finished;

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

int main(void)
{
	for (int id = 0; id < TASKS; id++)
		prepare(id, body);
	for (int turn = 0; turn <= TURNS; turn++)
		for (int i = 0; i < TASKS; i++)
			resume((i * 5 + turn) % TASKS);
	CHECK_EQ(finished, TASKS);
	return 0;
}
