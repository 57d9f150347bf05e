/* What jsonl and csv say of one call. */
#ifndef CLI_VIEWS_EXPORT_ROWS_H
#define CLI_VIEWS_EXPORT_ROWS_H

#include "cli/views/export/export.h"

#define ROW_COLUMNS 12
#define ROW_REMARKS 3

extern const char *const row_column_names[ROW_COLUMNS];

/* The first of these that is set. An empty word is a figure that is not known. */
struct row_cell {
	const char *text, *word;
	uint64_t number;
};

struct row {
	struct row_cell cells[ROW_COLUMNS];
	size_t count; /* of its values: the arguments, then the result */
	char *keys[2 * TRACE_MAX_FIELDS];
	const struct trace_value *values[2 * TRACE_MAX_FIELDS];
};

/* What a value's cell has no room to say. */
struct row_remark {
	const char *name;
	bool (*applies)(const struct trace_value *value);
};

extern const struct row_remark row_remarks[ROW_REMARKS];

/* Calls @visit with each row, and says how many calls have none. Returns as trace_read() does. */
int rows_read(struct export_job *job, void (*visit)(void *context, const struct row *row),
              void *context, bool quietly);

bool row_value_is_null(const struct trace_value *value);
bool row_value_is_number(const struct trace_value *value);

#endif
