/* An array that grows to hold any index, for code that must outlive a lack of memory. */
#ifndef TRACE_WRITE_TABLE_H
#define TRACE_WRITE_TABLE_H

#include <stddef.h>

/* Empty when zeroed. The owner frees the items. */
struct trace_table {
	void *items;
	size_t count;
};

/* Item @index, which starts as zeros; the items may move. NULL sets *@error, if that is 0. */
void *trace_table_at(struct trace_table *table, size_t index, size_t size, int *error);

#endif
