#include "cli/views/report/sheet.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/base/text.h"
#include "cli/base/units.h"
#include "heap/memory.h"

#define GAP 2
/* One long name does not push a column aside for all rows. */
#define WIDEST_PADDING 60
#define NARROWEST_NAME 24

const char *const sheet_format_names[] = { "table", "csv", "json", NULL };

static bool is_text(const struct column *column)
{
	return column->type == COLUMN_TEXT || column->type == COLUMN_NAME;
}

static char *table_text(const struct column *column, struct sheet_cell cell, size_t name_width)
{
	bool negative = (int64_t)cell.number < 0;

	if (cell.text || is_text(column))
		return text_shorten(cell.text ? cell.text : "",
		                    column->type == COLUMN_NAME ? name_width : 0);
	switch (column->type) {
	case COLUMN_COUNT:
		return xstrdup(format_count(cell.number).text);
	case COLUMN_TIME:
		return xstrdup(format_time(cell.number).text);
	case COLUMN_CHANGE:
		return xasprintf("%c%s", negative ? '-' : '+',
		                 format_time(negative ? -cell.number : cell.number).text);
	case COLUMN_REAL:
		return xasprintf("%.1f", cell.real);
	case COLUMN_SHARE:
		return xasprintf("%.1f%%", cell.real);
	default:
		return xasprintf("%" PRIu64, cell.number);
	}
}

/* Row by row, as they lie in memory. A column that is hidden or all empty keeps a width of 0. */
static void measure_columns(const struct sheet *sheet, size_t *widths)
{
	for (size_t row = 0; row < sheet->row_count; row++) {
		for (size_t i = 0; i < sheet->column_count; i++) {
			const struct column *column = &sheet->columns[i];
			char *text;

			if (!column->title)
				continue;
			text = table_text(column, sheet->cell(sheet->context, row, i), 0);
			widths[i] = max(widths[i], text_width(text));
			free(text);
		}
	}
	for (size_t i = 0; i < sheet->column_count; i++)
		if (widths[i] && sheet->columns[i].title)
			widths[i] = max(widths[i], text_width(sheet->columns[i].title));
}

/* Returns the width that names are shortened to, or 0. */
static size_t fit_names(const struct sheet *sheet, size_t *widths, size_t line)
{
	size_t others = 0, names = 0, room;

	for (size_t i = 0; i < sheet->column_count; i++) {
		bool is_name = sheet->columns[i].type == COLUMN_NAME;

		if (!widths[i])
			continue;
		names += is_name;
		others += GAP + (is_name ? 0 : widths[i]);
	}
	room = line + GAP > others && names ? (line + GAP - others) / names : 0;
	room = line ? max(room, (size_t)NARROWEST_NAME) : 0;
	for (size_t i = 0; i < sheet->column_count; i++)
		if (sheet->columns[i].type == COLUMN_NAME)
			widths[i] = min(widths[i], room ? room : WIDEST_PADDING);
	return room;
}

/* Padding is owed until something follows it, so no line ends in spaces. */
static void put_padded(struct out *out, const struct column *column, const char *text, size_t width,
                       size_t *owed)
{
	size_t padding = width - min(width, text_width(text));

	if (!is_text(column))
		*owed += padding;
	if (*text) {
		out_spaces(out, *owed);
		out_string(out, text);
		*owed = 0;
	}
	*owed += GAP + (is_text(column) ? padding : 0);
}

static void write_table(struct out *out, const struct sheet *sheet)
{
	size_t *widths = xcalloc(sheet->column_count, sizeof(*widths));
	size_t name_width, owed = 0;

	measure_columns(sheet, widths);
	name_width = fit_names(sheet, widths, out->width);
	out_style(out, STYLE_BOLD);
	for (size_t i = 0; i < sheet->column_count; i++)
		if (widths[i])
			put_padded(out, &sheet->columns[i], sheet->columns[i].title, widths[i],
			           &owed);
	out_style(out, STYLE_PLAIN);
	out_string(out, sheet->row_count ? "\n" : "(none)\n");
	for (size_t row = 0; row < sheet->row_count; row++) {
		owed = 0;
		for (size_t i = 0; i < sheet->column_count; i++) {
			const struct column *column = &sheet->columns[i];
			char *text;

			if (!widths[i])
				continue;
			text = table_text(column, sheet->cell(sheet->context, row, i), name_width);
			put_padded(out, column, text, widths[i], &owed);
			free(text);
		}
		out_char(out, '\n');
	}
	free(widths);
}

static void put_datum(struct page *page, const struct column *column, struct sheet_cell cell)
{
	if (is_text(column))
		(page->format == SHEET_JSON ? out_json : out_csv)(page->out,
		                                                  cell.text ? cell.text : "");
	else if (column->type == COLUMN_REAL || column->type == COLUMN_SHARE)
		out_printf(page->out, "%.3f", cell.real);
	else if (column->type == COLUMN_FLAG && page->format == SHEET_JSON)
		out_string(page->out, cell.number ? "true" : "false");
	else if (column->type == COLUMN_CHANGE)
		out_printf(page->out, "%" PRId64, (int64_t)cell.number);
	else
		out_u64(page->out, cell.number);
}

/* SIZE_MAX is the row of a CSV file's keys. */
static void put_record(struct page *page, const struct sheet *sheet, size_t row)
{
	bool json = page->format == SHEET_JSON;
	const char *separator = "";

	for (size_t i = 0; i < sheet->column_count; i++) {
		const struct column *column = &sheet->columns[i];

		if (!column->key)
			continue;
		out_string(page->out, separator);
		separator = json ? ", " : ",";
		if (json) {
			out_json(page->out, column->key);
			out_string(page->out, ": ");
		}
		if (row == SIZE_MAX)
			out_string(page->out, column->key);
		else
			put_datum(page, column, sheet->cell(sheet->context, row, i));
	}
	out_char(page->out, json ? '}' : '\n');
}

void page_sheet(struct page *page, const struct sheet *sheet)
{
	if (page->format == SHEET_TABLE) {
		write_table(page->out, sheet);
	} else if (page->format == SHEET_CSV) {
		put_record(page, sheet, SIZE_MAX);
		for (size_t row = 0; row < sheet->row_count; row++)
			put_record(page, sheet, row);
	} else {
		out_char(page->out, '[');
		for (size_t row = 0; row < sheet->row_count; row++) {
			out_string(page->out, row ? ",\n  {" : "\n  {");
			put_record(page, sheet, row);
		}
		out_char(page->out, ']');
	}
}

void page_part(struct page *page, const char *key, const char *heading)
{
	if (page->format == SHEET_JSON)
		out_printf(page->out, "%s\"%s\": ", page->started ? ",\n " : "{", key);
	else if (page->started)
		out_char(page->out, '\n');
	if (page->format == SHEET_TABLE && heading) {
		out_style(page->out, STYLE_CYAN);
		out_text(page->out, heading);
		out_style(page->out, STYLE_PLAIN);
		out_char(page->out, '\n');
	}
	page->started = true;
}

void page_number(struct page *page, const char *key, uint64_t number)
{
	if (page->format != SHEET_JSON)
		return;
	page_part(page, key, NULL);
	out_u64(page->out, number);
}

void page_flag(struct page *page, const char *key, bool flag)
{
	if (page->format != SHEET_JSON)
		return;
	page_part(page, key, NULL);
	out_string(page->out, flag ? "true" : "false");
}

void page_text(struct page *page, const char *key, const char *text)
{
	if (page->format != SHEET_JSON)
		return;
	page_part(page, key, NULL);
	out_json(page->out, text);
}

void page_close(struct page *page)
{
	if (page->format == SHEET_JSON)
		out_string(page->out, "}\n");
	out_close(page->out);
}
