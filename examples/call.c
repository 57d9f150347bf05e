/*
 * Choosing an implementation at run time, with no indirect branch in the caller.
 *
 *	latent cc gcc -O2 call.c -o call && ./call
 */
#include <latent/call.h>
#include <stdio.h>

static unsigned checksum_sum(const char *text)
{
	unsigned sum = 0;

	while (*text)
		sum += (unsigned char)*text++;
	return sum;
}

static unsigned checksum_xor(const char *text)
{
	unsigned sum = 0;

	while (*text)
		sum ^= (unsigned char)*text++;
	return sum;
}

LATENT_DEFINE_CALL(checksum, checksum_sum);

int main(void)
{
	printf("sum: %u\n", latent_call(checksum)("abc"));
	if (latent_call_update(checksum, checksum_xor))
		return 1;
	printf("xor: %u\n", latent_call(checksum)("abc"));
	return 0;
}
