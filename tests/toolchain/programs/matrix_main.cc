/* With matrix_other.cc: the kinds of function whose sites linkers have been seen to lose. */
#include "shapes.h"

int never_called(int x)
{
	return x - 7;
}

static __attribute__((noinline)) int local(int x)
{
	OWN_BODY(x);
	return x + 2;
}

int main(int argc, char **)
{
	return shapes::both(argc) + shapes::scaled<3>(argc) + local(argc) + other_file(argc) != 18;
}
