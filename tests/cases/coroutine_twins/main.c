/* Coroutines on one copied stack wait in the same call at the same address, for different callers.
 */
#include "tests/cases/copied.h"

static int sum;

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
	for (int id = 0; id < TASKS; id++)
		prepare(id, id % 2 ? left : right);
	for (int i = 0; i < TASKS * (TURNS + 1); i++)
		resume(i % TASKS);
	CHECK_EQ(sum, 33);
	return 0;
}
