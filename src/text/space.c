#include "text/space.h"

#include "base/memory.h"

extern struct space small_space __attribute__((visibility("hidden")));
extern struct space latent_large_space __attribute__((weak, visibility("default")));

struct space *space_get(void)
{
	return &latent_large_space ? &latent_large_space : &small_space;
}

/* A reserve for each part, since each is used from its start. */
static void set_aside(struct space *space)
{
	if (space->set_aside)
		return;
	if (space->far < space->stubs)
		memory_set_aside(space->far, (size_t)(space->stubs - space->far));
	if (space->stubs < space->code)
		memory_set_aside(space->stubs, (size_t)(space->code - space->stubs));
	if (space->code < space->thunks)
		memory_set_aside(space->code, (size_t)(space->thunks - space->code));
	memory_set_aside(space->thunks, (size_t)(space->end - space->thunks));
	space->set_aside = true;
}

void space_set_aside(void)
{
	set_aside(space_get());
	set_aside(&small_space);
}
