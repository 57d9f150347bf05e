/* With -fsplit-stack, a function's prologue moves it to a new piece of stack when the old one is
 * full. */
#include "check.h"

KEEP int sink(int left)
{
	volatile char pad[1000];

	pad[0] = (char)left;
	return left ? sink(left - 1) + (pad[0] == (char)left) : 0;
}

int main(void)
{
	for (int i = 0; i < 3; i++)
		CHECK_EQ(sink(20000), 20000);
	return 0;
}
