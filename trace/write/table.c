#include "trace/write/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"

void *trace_table_at(struct trace_table *table, size_t index, size_t size, int *error)
{
	if (index >= table->count) {
		size_t count = max(index + 1, 2 * table->count);
		char *items = realloc(table->items, count * size);

		if (!items) {
			*error = *error ?: -ENOMEM;
			return NULL;
		}
		memset(items + table->count * size, 0, (count - table->count) * size);
		*table = (struct trace_table){ items, count };
	}
	return (char *)table->items + index * size;
}
