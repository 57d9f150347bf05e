#include "cli/analysis/filter.h"

#include <string.h>

#include "cli/base/message.h"
#include "cli/base/suggest.h"
#include "cli/base/units.h"
#include "trace/read/candidate.h"

/* Parses what comes before @separator and moves @text past both. */
static bool parse_part(const char **text, char separator, bool (*parse)(const char *, uint64_t *),
                       uint64_t *value)
{
	const char *end = strchr(*text, separator);
	char *part;
	bool good;

	if (!end)
		return false;
	part = xstrndup(*text, (size_t)(end - *text));
	good = parse(part, value);
	free(part);
	*text = end + 1;
	return good;
}

static bool parse_time_or_nothing(const char *text, uint64_t *ns)
{
	return !*text || parse_time(text, ns);
}

static const char *set_range(const struct option_spec *option, void *field, const char *text)
{
	struct trace_range range = { 0 };

	(void)option;
	if (!parse_part(&text, '~', parse_time_or_nothing, &range.from_ns) ||
	    !parse_time_or_nothing(text, &range.to_ns))
		return "a range such as 1.5s~2s, 1s~ or ~300ms";
	if (*text && range.to_ns <= range.from_ns)
		return "a range that ends after it starts";
	*(struct trace_range *)field = range;
	return NULL;
}

static const char *set_call(const struct option_spec *option, void *field, const char *text)
{
	uint64_t stack, level, edge, start_ns;

	(void)option;
	if (!parse_part(&text, '.', parse_count, &stack) ||
	    !parse_part(&text, '.', parse_count, &level) ||
	    !parse_part(&text, '@', parse_count, &edge) || !parse_count(text, &start_ns) ||
	    !stack || level > UINT32_MAX || edge > UINT32_MAX)
		return "a handle such as 1.3.17@250800, from `latent report --slowest`";
	*(struct trace_handle *)field =
		(struct trace_handle){ stack, start_ns, (uint32_t)level, (uint32_t)edge };
	return NULL;
}

static const char *set_depth(const struct option_spec *option, void *field, const char *text)
{
	(void)option;
	return parse_count(text, field) && *(uint64_t *)field ? NULL : "a depth of 1 or more";
}

const struct option_spec trace_filter_options[] = {
	{ 'F', "filter", "PATTERN", "only these functions and what they call",
	  OPTION_PATTERNS(struct trace_filter, only_under) },
	{ 'N', "notrace", "PATTERN", "not these functions, nor what they call",
	  OPTION_PATTERNS(struct trace_filter, not_under) },
	{ 'D', "depth", "DEPTH", "only calls this deep, counted from the nearest -F function",
	  OPTION_CUSTOM(struct trace_filter, max_depth, set_depth) },
	{ 't', "time-filter", "TIME", "only calls at least this long",
	  OPTION_TIME(struct trace_filter, min_ns) },
	{ 0, "thread", "ID|NAME", "only this thread, by its id or a glob on its name",
	  OPTION_LIST(struct trace_filter, threads) },
	{ 'r', "time-range", "FROM~TO", "only this stretch, counted from the start of the trace",
	  OPTION_CUSTOM(struct trace_filter, range, set_range) },
	{ 0, "call", "HANDLE", "only this call, as listed by `latent report --slowest`",
	  OPTION_CUSTOM(struct trace_filter, call, set_call) },
	{ 0 },
};

void trace_check_pattern(const struct trace *trace, const char *option, const char *pattern)
{
	struct suggestion suggestion = { .typed = pattern };

	array_for_each(function, &trace->functions)
		if (trace_function_matches(pattern, *function))
			return;
	array_for_each(function, &trace->functions)
		suggest(&suggestion, (*function)->name);
	if (suggestion.best)
		print_warning("%s '%s' matches no function in %s\nDid you mean '%s'?", option,
		              pattern, trace->path, suggestion.best);
	else
		print_warning("%s '%s' matches no function in %s\n"
		              "A pattern must match a whole name: try '*%s*'.%s",
		              option, pattern, trace->path, pattern, pattern_advice(pattern));
}

static void check_thread(const struct trace *trace, const char *pattern)
{
	array_for_each(thread, &trace->threads)
		if (trace_thread_matches(pattern, *thread))
			return;
	print_warning("--thread '%s' matches no thread in %s\n`latent info` lists them.", pattern,
	              trace->path);
}

void filter_check(const struct trace *trace, const struct trace_filter *filter)
{
	array_for_each(pattern, &filter->only_under)
		trace_check_pattern(trace, "-F", *pattern);
	array_for_each(pattern, &filter->not_under)
		trace_check_pattern(trace, "-N", *pattern);
	array_for_each(pattern, &filter->threads)
		check_thread(trace, *pattern);
	if (filter->range.from_ns > trace->last_ns - trace->first_ns)
		print_warning("the time range starts after the end of %s, which lasts %s",
		              trace->path, format_time(trace->last_ns - trace->first_ns).text);
}
