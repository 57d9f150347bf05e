/*
 * Adding up the snapshots of one run. Each has the rings as they were, so it repeats much of the
 * one before. That part is left out, and a call that spans the two counts once.
 */
#ifndef CLI_ANALYSIS_SERIES_H
#define CLI_ANALYSIS_SERIES_H

#include "trace/read/trace.h"

struct series_file {
	const char *path;
	uint64_t counted_ns; /* for struct trace_filter */
};

/*
 * Those of the @count files that are worth reading, in order, and then a NULL path. Allocated. It
 * prints nothing.
 */
struct series_file *series_order(char *const *paths, size_t count);

#endif
