/* A few more calls than a viewer of Chrome's JSON can be expected to open. */
#include "check.h"

KEEP void step(void)
{
	BARRIER();
}

int main(void)
{
	for (int i = 0; i < 2100000; i++)
		step();
	return 0;
}
