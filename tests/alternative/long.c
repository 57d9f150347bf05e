/* The longest site that is patched, and one instruction more. */
#include <latent/alternative.h>
#include <stdio.h>

#define COUNT_TO(limit, count)                                                             \
	__asm__(LATENT_ALTERNATIVE("", ".rept " #limit "\ninc %0\n.endr", LATENT_X86_ERMS) \
	        : "+a"(count)                                                              \
	        :                                                                          \
	        : "cc")

int main(void)
{
	int fits = 0, too_long = 0;

	COUNT_TO(512, fits);
	COUNT_TO(513, too_long);
	printf("%d %d\n", fits, too_long);
	return 0;
}
