/* Prints CLOCK_MONOTONIC just outside and just inside each of a few calls. */
#include <time.h>

#include "check.h"

#define ROUNDS 6

static inline __attribute__((always_inline)) long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

KEEP void timed(long long inside[2], unsigned microseconds)
{
	inside[0] = now();
	usleep(microseconds);
	inside[1] = now();
}

int main(void)
{
	for (unsigned i = 0; i < ROUNDS; i++) {
		long long inside[2], before = now();

		timed(inside, 200U << 2 * i);
		printf("%lld %lld %lld %lld\n", before, inside[0], inside[1], now());
	}
	return 0;
}
