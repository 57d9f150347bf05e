/* Passes eight 256-bit vectors in registers and gets one back, in main and in
   a new thread. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

typedef double quad __attribute__((vector_size(32)));

KEEP quad blend(quad a, quad b, quad c, quad d, quad e, quad f, quad g, quad h)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

KEEP void *worker(void *arg)
{
	for (int i = 0; i < 100000; i++) {
		quad v = { i + 1, i + 2, i + 3, i + 4 };
		quad got = blend(v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7);
		for (int k = 0; k < 4; k++)
			CHECK(got[k] == 36.0 * (i + 1 + k) + 168);
	}
	return arg;
}

int main(void)
{
	pthread_t t;
	worker(NULL);
	CHECK(pthread_create(&t, NULL, worker, NULL) == 0);
	pthread_join(t, NULL);
	puts("all lanes intact");
	return 0;
}
