#include "shared.h"

LATENT_DEFINE_KEY(plugins_own, false);

struct view plugin_first_view;

__attribute__((constructor)) static void construct(void)
{
	plugin_first_view = view_here(0);
}

struct view plugin_view(long id)
{
	return view_here(id);
}
