/* Says what a trace lacks. */
#ifndef CLI_ANALYSIS_WARN_H
#define CLI_ANALYSIS_WARN_H

#include "trace/read/trace.h"

/*
 * Once the reading is done, says on standard error what the trace lacks: that it is cut, damaged,
 * lossy or empty, or that the filter left nothing. Every reader calls this.
 */
void trace_warn(const struct trace *trace);

/* False if it is cut, damaged, lossy or overwritten, or a note says that calls are missing. */
bool trace_is_whole(const struct trace *trace);

/* What a note says, as one allocated line. */
char *trace_note_text(const struct trace *trace, const struct trace_note *note);

#endif
