/* What stands in for the patching on a CPU that has none. Keys and calls are plain variables. */
#include <errno.h>

#include "base/log.h"
#include "call/call.h"
#include "key/key.h"

void key_sites_adopt(struct module *module)
{
	if (module->tables[LATENT_NOTE_KEY_SITES].version)
		log_warning(
			"%s needs a library that patches code; compile it with -DLATENT_FALLBACK",
			module->path);
}

int key_sites_flip(bool may_wait)
{
	(void)may_wait;
	for_each_module(module)
		if (module->tables[LATENT_NOTE_KEY_SITES].version)
			return -ENOTSUP;
	return 0;
}

/* A trampoline that is never patched goes through its call's pointer. */
void trampolines_adopt(struct module *module)
{
	(void)module;
}

int trampolines_aim(const struct latent_call *call, latent_function target)
{
	(void)call, (void)target;
	return 0;
}
