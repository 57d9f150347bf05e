#include <latent/smp.h>

#include "prefix.h"

bool plugin_is_locked(void)
{
	return is_locked();
}
