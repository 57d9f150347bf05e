/* A module for modules.c. */
#include "check.h"

static __attribute__((noinline, used)) int plugin_hidden(int x)
{
	return x + 1;
}

KEEP int plugin_work(int x)
{
	return plugin_hidden(x) * 2;
}

__attribute__((constructor)) static void start(void)
{
	plugin_work(0);
}
