/*
 * A pipeline of filters behind function pointers, hardened with retpolines and still fast.
 *
 *	latent cc --promote gcc -O2 promote.c -o promote && ./promote
 *
 * Promotion needs no change to the source. The calls to latent here only show what it has learned.
 */
#include <latent/promote.h>
#include <stdio.h>
#include <unistd.h>

typedef unsigned filter(unsigned sample);

static unsigned amplify(unsigned sample)
{
	return sample * 3;
}

static unsigned clip(unsigned sample)
{
	return sample > 1000 ? 1000 : sample;
}

filter *pipeline[] = { amplify, clip, NULL };

static unsigned long process(unsigned samples)
{
	unsigned long sum = 0;

	for (unsigned i = 0; i < samples; i++) {
		unsigned sample = i % 512;

		for (filter **stage = pipeline; *stage; stage++)
			sample = (*stage)(sample);
		sum += sample;
	}
	return sum;
}

int main(void)
{
	printf("sum %lu\n", process(1000000));

	/* Start-up is over: stop changing code, and see how well the next work is served. */
	latent_promote_set_mode(LATENT_PROMOTE_FROZEN);
	latent_promote_count(true);
	printf("sum %lu\n", process(1000));
	fflush(stdout);
	latent_promote_print(STDOUT_FILENO);
	return 0;
}
