/* A comparison as a table, as CSV or as JSON. */
#ifndef CLI_VIEWS_REPORT_CHANGES_H
#define CLI_VIEWS_REPORT_CHANGES_H

#include "cli/analysis/comparison.h"
#include "cli/views/report/sheet.h"

struct changes_view {
	struct out *out;
	enum sheet_format format;
	enum measure sort;
	bool percentiles; /* a table has them even if no function has enough calls */
};

void changes_write(const struct changes_view *view, const struct comparison *comparison);

/* Says on standard error what failed and what could not be judged. */
void changes_tell_verdicts(const struct comparison *comparison, double percent, bool named);

#endif
