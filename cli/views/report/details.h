/* The parts of a report that go beyond the table of functions. */
#ifndef CLI_VIEWS_REPORT_DETAILS_H
#define CLI_VIEWS_REPORT_DETAILS_H

#include "cli/analysis/explain.h"
#include "cli/analysis/locks.h"
#include "cli/views/report/sheet.h"

/* The durations of all of @profile's calls together. */
void details_histogram(struct page *page, const struct profile *profile);
/* @slowest is sorted. A table names each call's trace only with @many_files. */
void details_slowest(struct page *page, const struct slowest *slowest, bool many_files);
/* @limit bounds the rows of each table, or is 0 for the default. */
void details_explanation(struct page *page, struct explanation *explanation,
                         const struct locks *locks, uint64_t limit);

#endif
