#include "cli/session/counter.h"

#include <x86intrin.h>

const char counter_clocksource[] = "tsc";

uint64_t counter_read(void)
{
	_mm_lfence();
	return __rdtsc();
}
