/* The page's list of functions. */
#ifndef CLI_VIEWS_HTML_FUNCTION_LIST_H
#define CLI_VIEWS_HTML_FUNCTION_LIST_H

#include "cli/views/html/summary.h"
#include "cli/views/report/functions.h"

/*
 * Writes the member "functions": up to @limit rows of @profile, those with the most total time.
 * Sets the rows of @summary.
 */
void function_list_write(struct out *out, const struct trace *trace, const struct profile *profile,
                         size_t limit, struct summary *summary);

#endif
