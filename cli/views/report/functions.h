/* A profile as a sheet, with a row for each function. */
#ifndef CLI_VIEWS_REPORT_FUNCTIONS_H
#define CLI_VIEWS_REPORT_FUNCTIONS_H

#include "cli/analysis/profile.h"
#include "cli/base/options.h"
#include "cli/views/report/sheet.h"

#define MAX_SORT_KEYS 8

/* Columns, most significant first. All zeros is by total time. */
struct function_order {
	uint8_t columns[MAX_SORT_KEYS];
	size_t count;
};

/* For --sort, on a struct function_order. */
option_setter function_order_set;

struct function_view {
	struct function_order order;
	uint64_t limit; /* of rows, for each thread if they are by thread; 0: none */
	bool by_thread;
	bool by_site;
	const char *by_value; /* rows are groups: see groups_to_profile(). This is their title. */
	bool source;
	bool brief; /* a table has no percentiles */
};

/* Sorts @profile, and writes it. */
void functions_write(struct page *page, struct profile *profile, const struct function_view *view);

/* How a table names a row. */
struct function_label {
	char *name;  /* with what tells it from its namesakes */
	char *marks; /* such as " [partial]", or empty */
};

/* One for each of @profile's rows, in their order. The array and its strings are allocated. */
struct function_label *functions_labels(const struct profile *profile);

#endif
