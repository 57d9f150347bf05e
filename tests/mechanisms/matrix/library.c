#include "shared.h"

static int twice(int number)
{
	return 2 * number;
}

LATENT_DEFINE_KEY(starts_off, false);
LATENT_DEFINE_KEY(starts_on, true);
LATENT_DEFINE_CALL(scale, twice);
LATENT_DEFINE_TRACEPOINT(shared, event, (long, id), (const char *, text));

struct view library_view(long id)
{
	return view_here(id);
}
