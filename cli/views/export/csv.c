/* A row of CSV for each call. A first reading finds the columns that the values need. */
#include "cli/base/value_text.h"
#include "cli/views/export/rows.h"

#define MAX_VALUE_COLUMNS 1000 /* SQLite takes 2,000 in all */

struct csv_table {
	struct export_job *job;
	ARRAY(char *) keys;
	bool too_wide;
};

static size_t column_of(const struct csv_table *table, const char *key)
{
	size_t column = 0;

	while (column < table->keys.count && strcmp(table->keys.items[column], key) != 0)
		column++;
	return column;
}

static void note_columns(void *context, const struct row *row)
{
	struct csv_table *table = context;

	for (size_t i = 0; i < row->count && !table->too_wide; i++) {
		if (column_of(table, row->keys[i]) == table->keys.count)
			array_push(&table->keys, xstrdup(row->keys[i]));
		table->too_wide = table->keys.count > MAX_VALUE_COLUMNS;
	}
}

static void write_heading(const struct csv_table *table)
{
	struct out *out = table->job->out;

	for (size_t i = 0; i < ROW_COLUMNS; i++)
		out_printf(out, "%s%s", i ? "," : "", row_column_names[i]);
	array_for_each(key, &table->keys) {
		char *name = xasprintf("values.%s", *key);

		out_char(out, ',');
		out_csv(out, name);
		free(name);
	}
	for (size_t i = 0; table->keys.count && i < ROW_REMARKS; i++)
		out_printf(out, ",%s", row_remarks[i].name);
	out_char(out, '\n');
}

static void write_value(struct out *out, const struct trace_value *value)
{
	struct trace_value uncut;
	char *text;

	out_char(out, ',');
	if (!value || row_value_is_null(value))
		return;
	uncut = *value;
	uncut.cut = false;
	text = trace_value_plain(&uncut);
	if (row_value_is_number(value) || value->type == TRACE_TYPE_BOOL)
		out_string(out, text);
	else
		out_csv_quoted(out, text);
	free(text);
}

static void write_remark(struct out *out, const struct row *row, const struct row_remark *remark)
{
	char *keys = xstrdup("");

	for (size_t i = 0; i < row->count; i++) {
		char *start = keys;

		if (!remark->applies(row->values[i]))
			continue;
		keys = xasprintf("%s%s%s", start, *start ? ", " : "", row->keys[i]);
		free(start);
	}
	out_char(out, ',');
	out_csv(out, keys);
	free(keys);
}

static void write_values(const struct csv_table *table, const struct row *row)
{
	const struct trace_value *cells[table->keys.count + 1];

	memset(cells, 0, sizeof(cells));
	for (size_t i = 0; i < row->count; i++)
		cells[column_of(table, row->keys[i])] = row->values[i];
	for (size_t i = 0; i < table->keys.count; i++)
		write_value(table->job->out, cells[i]);
	for (size_t i = 0; i < ROW_REMARKS; i++)
		write_remark(table->job->out, row, &row_remarks[i]);
}

static void write_row(void *context, const struct row *row)
{
	struct csv_table *table = context;
	struct out *out = table->job->out;

	for (size_t i = 0; i < ROW_COLUMNS; i++) {
		const struct row_cell *cell = &row->cells[i];

		out_string(out, i ? "," : "");
		if (cell->text)
			out_csv(out, cell->text);
		else if (cell->word)
			out_string(out, cell->word);
		else
			out_u64(out, cell->number);
	}
	if (table->keys.count)
		write_values(table, row);
	out_char(out, '\n');
}

int export_csv(struct export_job *job)
{
	struct csv_table table = { .job = job };
	bool values = false;
	int failed;

	array_for_each(function, &job->trace->functions)
		values |= !job->no_values && trace_function_has_values(*function);
	failed = values ? rows_read(job, note_columns, &table, true) : 0;
	if (table.too_wide) {
		print_error("the values would need more than %d columns\n"
		            "Choose fewer functions with -F, or use --no-values or --format jsonl.",
		            MAX_VALUE_COLUMNS);
		failed = -1;
	}
	if (!failed) {
		write_heading(&table);
		failed = rows_read(job, write_row, &table, false);
	}
	array_for_each(key, &table.keys)
		free(*key);
	array_free(&table.keys);
	return failed;
}
