/* The readers' filters as they are typed, and warnings of those that match nothing. */
#ifndef CLI_ANALYSIS_FILTER_H
#define CLI_ANALYSIS_FILTER_H

#include "cli/base/options.h"
#include "trace/read/trace.h"

extern const struct option_spec trace_filter_options[];

/* A command's row of options, for settings of @type whose @member is a struct trace_filter. */
#define TRACE_FILTER_GROUP(type, member)                                \
	{                                                               \
		"Filters", trace_filter_options, offsetof(type, member) \
	}

/* Warns, naming the @option that gave it, if @pattern matches no function. */
void trace_check_pattern(const struct trace *trace, const char *option, const char *pattern);
/* The same for each part of @filter. */
void filter_check(const struct trace *trace, const struct trace_filter *filter);

#endif
