#include "cli/session/counter.h"

const char counter_clocksource[] = "arch_sys_counter";

uint64_t counter_read(void)
{
	uint64_t ticks;

	__asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
	return ticks;
}
