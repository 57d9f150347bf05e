/* A line of JSON for each call, written as the call ends. */
#include <math.h>

#include "cli/base/value_text.h"
#include "cli/views/export/rows.h"

#define LARGEST_EXACT (UINT64_C(1) << 53) /* in a double, which is all that many readers have */

static bool is_json_number(const struct trace_value *value)
{
	if (value->type == TRACE_TYPE_FLOAT)
		return isfinite(value->f);
	if (value->type == TRACE_TYPE_UNSIGNED)
		return value->u <= LARGEST_EXACT;
	return row_value_is_number(value) && value->u + LARGEST_EXACT <= 2 * LARGEST_EXACT;
}

static void write_value(struct out *out, const struct trace_value *value)
{
	char letter = (char)value->u, *text;

	if (row_value_is_null(value)) {
		out_string(out, "null");
	} else if (value->type == TRACE_TYPE_STRING) {
		out_json_sized(out, value->text, value->length);
	} else if (value->type == TRACE_TYPE_CHAR) {
		out_json_sized(out, &letter, 1);
	} else {
		text = trace_value_text(value);
		(is_json_number(value) || value->type == TRACE_TYPE_BOOL ? out_string
		                                                         : out_json)(out, text);
		free(text);
	}
}

/* The keys of the values that @applies to, if there are any. */
static void write_remark(struct out *out, const struct row *row, const struct row_remark *remark)
{
	bool any = false;

	for (size_t i = 0; i < row->count; i++) {
		if (!remark->applies(row->values[i]))
			continue;
		if (!any)
			out_printf(out, ",\"%s\":", remark->name);
		out_char(out, any ? ',' : '[');
		out_json(out, row->keys[i]);
		any = true;
	}
	if (any)
		out_char(out, ']');
}

static void write_row(void *context, const struct row *row)
{
	struct out *out = context;

	for (size_t i = 0; i < ROW_COLUMNS; i++) {
		const struct row_cell *cell = &row->cells[i];

		out_string(out, i ? ",\"" : "{\"");
		out_string(out, row_column_names[i]);
		out_string(out, "\":");
		if (cell->text)
			out_json(out, cell->text);
		else if (cell->word)
			out_string(out, *cell->word ? cell->word : "null");
		else
			out_u64(out, cell->number);
	}
	out_string(out, ",\"values\":{");
	for (size_t i = 0; i < row->count; i++) {
		out_string(out, i ? "," : "");
		out_json(out, row->keys[i]);
		out_char(out, ':');
		write_value(out, row->values[i]);
	}
	out_char(out, '}');
	for (size_t i = 0; i < ROW_REMARKS; i++)
		write_remark(out, row, &row_remarks[i]);
	out_string(out, "}\n");
}

int export_jsonl(struct export_job *job)
{
	return rows_read(job, write_row, job->out, false);
}
