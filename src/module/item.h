/* Reading a loaded module's tables: keys, calls, tracepoints, and self-relative offsets. */
#ifndef MODULE_ITEM_H
#define MODULE_ITEM_H

#include "common/item.h"
#include "module/module.h"

#define for_each_module_item(item, module, type)                                   \
	for_each_item(item, module_table(module, type, LATENT_ITEM_VERSION).start, \
	              module_table(module, type, LATENT_ITEM_VERSION).stop)

/* Where a table's self-relative offset leads. */
static inline void *offset_target(const int32_t *offset)
{
	return (void *)((uintptr_t)offset + (uintptr_t)(intptr_t)*offset);
}

#endif
