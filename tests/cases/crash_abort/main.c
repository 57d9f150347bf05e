/* Does some work and then aborts five frames down. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

KEEP int step(int x)
{
	return x + 1;
}

KEEP void give_up(int left)
{
	if (left > 0)
		give_up(left - 1);
	else if (left == 0)
		abort();
	BARRIER();
}

int main(void)
{
	int x = 0;
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	for (int i = 0; i < 12345; i++)
		x = step(x);
	CHECK(x == 12345);
	printf("giving up after %d steps\n", x);
	fflush(stdout);
	give_up(4);
	return 1;
}
