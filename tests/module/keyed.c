/*
 * A module with a key called NAME. With PROGRAM it prints the state that the key starts in.
 */
#include <dlfcn.h>
#include <errno.h>
#include <latent/key.h>

#include "check.h"

#define DEFINE(name) static LATENT_DEFINE_KEY(name, false)
DEFINE(NAME);

static int count_key(const struct latent_key_info *info, void *count)
{
	*(int *)count += info->on;
	return 0;
}

/* Returns how many keys are on. */
int turn_all(bool on)
{
	int count = 0;

	CHECK_EQ(latent_key_set_matching("*", on), 0);
	CHECK_EQ(latent_unlikely(NAME), on);
	CHECK_EQ(latent_key_list(NULL, count_key, &count), 0);
	return count;
}

#ifdef PROGRAM
int main(void)
{
	CHECK_EQ(errno, 0);
	printf("%ld\n", latent_unlikely(NAME));
	return turn_all(true) == 1 ? 0 : 1;
}
#endif
