/* The first function here is one whose copy the linker discards. */
#include "shapes.h"

static __attribute__((noinline, cold)) int rare(int x)
{
	OWN_BODY(x);
	return x;
}

__attribute__((noinline)) int other_file(int x)
{
	if (x > 5)
		x = rare(x) + rare(-x);
	return shapes::both(x) + shapes::scaled<3>(x) + shapes::scaled<5>(x);
}
