/* Where there are no sites, a program still links, and is told so. */
#include "common.h"

int main(void)
{
	struct latent_hook_opts opts = options("main", count, NULL, NULL);
	struct latent_hook *hook = NULL;

	CHECK_EQ(latent_hook_attach(&opts, &hook), -ENOTSUP);
	CHECK_EQ(latent_hook_detach(hook), -ENOTSUP);
	return 0;
}
