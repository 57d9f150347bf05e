/* latent/record.h where no code can be patched. */
#include <errno.h>
#include <latent/record.h>

#include "base/forward.h"

int latent_record_start(const struct latent_record_opts *opts)
{
	FORWARD(latent_record_start, opts);
	return -ENOTSUP;
}

int latent_record_stop(void)
{
	FORWARD(latent_record_stop);
	return -ENOTSUP;
}

void latent_record_mark(const char *text)
{
	FORWARD(latent_record_mark, text);
}

int latent_record_snapshot(const char *path)
{
	FORWARD(latent_record_snapshot, path);
	return -ENOTSUP;
}
