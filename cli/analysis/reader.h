/* What the commands that read traces share. */
#ifndef CLI_ANALYSIS_READER_H
#define CLI_ANALYSIS_READER_H

#include "cli/analysis/filter.h"
#include "cli/analysis/warn.h"
#include "cli/base/out.h"

/* The row for -o, for settings of @type that have a member `output`. */
#define READER_OUTPUT_OPTION(type)                                                  \
	{                                                                           \
		'o', "output", "FILE", "where to write (default: standard output)", \
			OPTION_STRING(type, output)                                 \
	}

/* Opens the trace that a command's operands name, or the default one. Exits on failure. */
struct trace *reader_open(int argc, char **argv, const struct trace_filter *filter);
/* The same, but several traces of one host become one. */
struct trace *reader_open_joined(int argc, char **argv, const struct trace_filter *filter);
/* Opens a trace, and warns if a part of @filter matches nothing in it. NULL after a message. */
struct trace *reader_open_path(const char *path, const struct trace_filter *filter);
/* Says why a reading failed, if one did, and closes the trace. Accepts NULL. */
void reader_close(struct trace *trace);

/*
 * As out_create(), refusing to overwrite the traces that @operands name, or the default one. A NULL
 * @path is standard output, paged.
 */
struct out *reader_output(char *const *operands, const char *path);

/*
 * Closes both, says what the trace lacks and returns the exit status. If the reading @failed, an
 * output file is not put in its place.
 */
int reader_finish(struct trace *trace, struct out *out, int failed);

/* How a call ended, in a word or two, or NULL for a return. */
const char *call_ending(const struct trace_call *call);

#endif
