/*
 * Serves as many requests as its first argument says. Each makes about 400 calls, but one makes as
 * many more as the second argument says, and then sleeps for a tenth of a second.
 */
#include <stdlib.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

static volatile unsigned long state = 1;

TRACED unsigned long mix(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return state >> 40;
}

TRACED void walk(int depth)
{
	for (unsigned long turns = depth ? 1 + mix() % 3 : 0; turns; turns--)
		walk(depth - 1);
	state++;
}

TRACED void compact(long calls)
{
	while (calls--)
		mix();
	usleep(100000);
	state++;
}

TRACED void seldom(void)
{
	state++;
}

TRACED void handle_request(long number, long more_calls)
{
	walk(7);
	if (number == 77)
		seldom();
	if (more_calls)
		compact(more_calls);
	state++;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;

	for (long i = 0; i < count; i++)
		handle_request(i, i == count / 2 ? strtol(argv[2], NULL, 10) : 0);
	return 0;
}
