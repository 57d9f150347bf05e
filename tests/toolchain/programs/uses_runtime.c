#include <latent/key.h>

LATENT_DEFINE_KEY(verbose, false);

int main(void)
{
	if (latent_unlikely(verbose) || latent_key_enable(&verbose))
		return 1;
	return latent_unlikely(verbose) ? 0 : 2;
}
