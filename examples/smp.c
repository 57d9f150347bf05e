/*
 * A counter that pays for the lock prefix only once there is a second thread.
 *
 *	latent cc gcc -O2 -pthread smp.c -o smp && ./smp
 */
#include <latent/smp.h>
#include <latent/text.h>
#include <pthread.h>
#include <stdio.h>

static long counter;

static void *count(void *unused)
{
	for (int i = 0; i < 1000000; i++)
		latent_smp_add(&counter, 1);
	return unused;
}

static void report(void)
{
	printf("%ld, with the locks %s\n", counter, latent_smp_is_single() ? "off" : "on");
}

int main(void)
{
	int error = latent_smp_enter_single();
	pthread_t thread;

	if (error)
		fprintf(stderr, "keeping the locks: %s\n", latent_text_strerror(error));
	count(NULL);
	report();

	if (latent_smp_leave_single() || pthread_create(&thread, NULL, count, NULL))
		return 1;
	count(NULL);
	pthread_join(thread, NULL);
	report();
	return 0;
}
