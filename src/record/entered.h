/* What calls in progress were entered with, for values that are read at their exit. */
#ifndef RECORD_ENTERED_H
#define RECORD_ENTERED_H

#include <stdbool.h>

#include "arch_values.h"

struct entered {
	uint32_t epoch, word; /* the site's */
	uint32_t chosen;      /* EVENT_CHOSEN or 0 */
	uintptr_t site;
	uint64_t start;
	struct arch_registers registers;
};

/* Both are safe at any instruction. If too many calls are open, the oldest may be forgotten. */
void entered_keep(uintptr_t sp, const struct entered *call);
bool entered_take(uintptr_t sp, struct entered *call);

#endif
