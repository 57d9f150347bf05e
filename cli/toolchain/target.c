#include "cli/toolchain/target.h"

#include <string.h>

static const struct target *const targets[] = { &target_x86_64, &target_aarch64 };

const struct target *target_by_triple(const char *triple)
{
	size_t length = strcspn(triple, "-");

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		if (strlen(targets[i]->name) == length && !memcmp(triple, targets[i]->name, length))
			return targets[i];
	return NULL;
}

const struct target *target_by_machine(unsigned machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		if (targets[i]->machine == machine)
			return targets[i];
	return NULL;
}
