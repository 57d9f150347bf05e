/* The calls themselves, for the page's timeline. */
#ifndef CLI_VIEWS_HTML_FOLD_H
#define CLI_VIEWS_HTML_FOLD_H

#include "cli/views/html/summary.h"

/* Writes the parts of boxes.h in at most @room bytes. Returns as trace_read() does. */
int fold_write_timeline(const struct view_job *job, const struct summary *summary, size_t room);

#endif
