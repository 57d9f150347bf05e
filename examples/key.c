/*
 * A debugging switch that costs one NOP while it is off.
 *
 *	latent cc gcc -O2 key.c -o key
 *	./key
 *	LATENT_KEYS=verbose ./key
 */
#include <latent/key.h>
#include <stdio.h>

LATENT_DEFINE_KEY(verbose, false);

static void work(int job)
{
	if (latent_unlikely(verbose))
		printf("working on job %d\n", job);
}

int main(void)
{
	work(1);
	if (latent_key_enable(&verbose))
		return 1;
	work(2);
	if (latent_key_disable(&verbose))
		return 1;
	work(3);
	return 0;
}
