/* A plugin of caller.c. */
#include <stdlib.h>

int run(void)
{
	return atoi("5"); /* NOLINT */
}
