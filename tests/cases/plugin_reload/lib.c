/* A plugin that counts its uses since it was loaded. */

#include "check.h"

static int uses;

KEEP int plugin_count(void)
{
	return ++uses;
}

KEEP int plugin_run(int (*add)(int, int))
{
	return add(100, plugin_count());
}
