#include "choices.h"

int other_file(void)
{
	return three_ways();
}
