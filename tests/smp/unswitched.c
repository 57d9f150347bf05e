/* On a CPU without lock prefixes the operations are plain atomics, and there is no single mode. */
#include <errno.h>
#include <latent/smp.h>
#include <pthread.h>

#include "check.h"

#define ADDS 100000

static long counter;

static void *add(void *unused)
{
	for (int i = 0; i < ADDS; i++)
		latent_smp_add(&counter, 1);
	return unused;
}

int main(void)
{
	pthread_t thread;

	CHECK_EQ(latent_smp_enter_single(), -ENOTSUP);
	CHECK(!latent_smp_is_single());
	CHECK_EQ(pthread_create(&thread, NULL, add, NULL), 0);
	add(NULL);
	CHECK_EQ(pthread_join(thread, NULL), 0);
	CHECK_EQ(latent_smp_fetch_add(&counter, 0), 2 * ADDS);
	CHECK_EQ(latent_smp_leave_single(), 0);
	return 0;
}
