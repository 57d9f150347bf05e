#include "record/clock.h"

#include <time.h>

#include "arch_record.h"
#include "base/sys.h"
#include "module/dynamic.h"

_Atomic uint64_t *clock_tick, *clock_recent;
static bool monotonic;

/* The kernel's own entry: libc's can be replaced, and may use vector registers. */
static int (*vdso_clock_gettime)(clockid_t clock, struct timespec *now);

void clock_select(const struct session_map *map)
{
	clock_tick = map->config.clock == SESSION_CLOCK_TICK ? &map->header->tick : NULL;
	clock_recent = &map->header->tick;
	monotonic = map->config.clock != SESSION_CLOCK_COUNTER;
	if (monotonic)
		vdso_clock_gettime = dynamic_lookup_vdso(ARCH_VDSO_CLOCK_GETTIME);
}

bool clock_is_inline(void)
{
	return !monotonic || clock_tick;
}

uint64_t clock_read(void)
{
	_Atomic uint64_t *tick = clock_tick;

	return tick ? atomic_load_explicit(tick, memory_order_relaxed) : clock_read_exactly();
}

uint64_t clock_read_exactly(void)
{
	struct timespec now;

	if (!monotonic)
		return arch_counter();
	if (!vdso_clock_gettime || vdso_clock_gettime(CLOCK_MONOTONIC, &now))
		return sys_now();
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec;
}
