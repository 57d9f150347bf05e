/* spin SEED PERCENT: calls that last a seeded time by the clock, scaled; one has a hiccup. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noipa)) void serve(long ns, int hiccup)
{
	for (long end = now() + ns; now() < end;)
		;
	if (hiccup)
		usleep(50000);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	srandom((unsigned)atoi(argv[1]));
	for (int i = 0; i < 400; i++)
		serve((45000 + random() % 10000) * atol(argv[2]) / 100,
		      i == 200 && atoi(argv[1]) % 2);
	return 0;
}
