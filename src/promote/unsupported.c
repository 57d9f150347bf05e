/* Stands in for this folder on a CPU without retpolines. */
#include <errno.h>
#include <latent/promote.h>

#include "base/forward.h"
#include "promote/promote.h"

void promote_start(void)
{
}

int latent_promote_set_mode(enum latent_promote_mode mode)
{
	FORWARD(latent_promote_set_mode, mode);
	return -ENOTSUP;
}

int latent_promote_configure(const struct latent_promote_opts *opts)
{
	FORWARD(latent_promote_configure, opts);
	return -ENOTSUP;
}

int latent_promote_count(bool on)
{
	FORWARD(latent_promote_count, on);
	return -ENOTSUP;
}

int latent_promote_each(int (*visit)(const struct latent_promote_site *site, void *data),
                        void *data)
{
	FORWARD(latent_promote_each, visit, data);
	return -ENOTSUP;
}

int latent_promote_print(int fd)
{
	FORWARD(latent_promote_print, fd);
	return -ENOTSUP;
}
