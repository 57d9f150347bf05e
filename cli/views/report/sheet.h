/* Rows and columns, written as an aligned table, as CSV or as a JSON array of objects. */
#ifndef CLI_VIEWS_REPORT_SHEET_H
#define CLI_VIEWS_REPORT_SHEET_H

#include "cli/base/out.h"

enum sheet_format {
	SHEET_TABLE,
	SHEET_CSV,
	SHEET_JSON,
};

/* For --format: by enum sheet_format, ending with NULL. */
extern const char *const sheet_format_names[];

enum column_type {
	COLUMN_COUNT,
	COLUMN_ID,     /* a number without separators */
	COLUMN_TIME,   /* nanoseconds */
	COLUMN_CHANGE, /* signed nanoseconds */
	COLUMN_FLAG,   /* true or false in data */
	COLUMN_REAL,
	COLUMN_SHARE, /* a real number of percent */
	COLUMN_TEXT,
	COLUMN_NAME, /* text that a terminal may get shortened */
};

struct column {
	const char *key;   /* in CSV and JSON; NULL leaves the column out there */
	const char *title; /* likewise in a table */
	enum column_type type;
};

struct sheet_cell {
	uint64_t number;
	double real;
	/* Used before the next cell is asked for. In a table it overrides a number. */
	const char *text;
};

struct sheet {
	const struct column *columns;
	size_t column_count;
	size_t row_count;
	struct sheet_cell (*cell)(void *context, size_t row, size_t column);
	void *context;
};

/* Where the parts of a report go. */
struct page {
	struct out *out;
	enum sheet_format format;
	bool started;
};

/*
 * Starts a part: a member @key of the JSON object, or a table after an empty line and its @heading,
 * which may be NULL.
 */
void page_part(struct page *page, const char *key, const char *heading);
void page_sheet(struct page *page, const struct sheet *sheet);
/* These are for JSON alone, and do nothing in other formats. */
void page_number(struct page *page, const char *key, uint64_t number);
void page_flag(struct page *page, const char *key, bool flag);
void page_text(struct page *page, const char *key, const char *text);
void page_close(struct page *page);

#endif
