/* A library that works from its first constructor to its last destructor. */
#include "check.h"

KEEP void plugin_note(void)
{
	BARRIER();
}

__attribute__((constructor(101))) static void plugin_first(void)
{
	plugin_note();
	BARRIER();
}

__attribute__((destructor(101))) static void plugin_last(void)
{
	plugin_note();
	BARRIER();
}
