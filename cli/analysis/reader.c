#include "cli/analysis/reader.h"

#include <string.h>

#include "cli/analysis/series.h"
#include "cli/base/message.h"

#define MAX_CLOCK_STEP_NS (10 * NSEC_PER_SEC)

static void show_progress(uint64_t done, uint64_t total)
{
	if (done)
		progress_update("Reading", done, total);
	else
		progress_clear();
}

static struct trace *begin(struct trace *trace, const struct trace_filter *filter)
{
	if (trace->error) {
		reader_close(trace);
		return NULL;
	}
	trace->progress = show_progress;
	if (filter)
		filter_check(trace, filter);
	return trace;
}

struct trace *reader_open_path(const char *path, const struct trace_filter *filter)
{
	return begin(trace_open(path), filter);
}

static uint64_t boot_ns(const struct trace *trace)
{
	return trace->run.start_unix_ns - trace->run.start_ns;
}

/* Times count from the host's boot, which only a step of the wall clock seems to move. */
static void check_clocks(const struct trace *first, const struct trace *other)
{
	bool same_host = !strcmp(first->run.host, other->run.host);
	uint64_t apart = max(boot_ns(first), boot_ns(other)) - min(boot_ns(first), boot_ns(other));

	if (!same_host || apart > MAX_CLOCK_STEP_NS)
		die("%s and %s share no timeline: %s\nRead them one at a time. `latent report` adds up any traces.",
		    first->path, other->path,
		    same_host ? "the host was restarted or suspended between them"
		              : "they are from different hosts");
}

static int compare_parts(const void *left, const void *right)
{
	uint64_t a = ((const struct trace_part *)left)->trace->last_ns;
	uint64_t b = ((const struct trace_part *)right)->trace->last_ns;

	return (a > b) - (a < b);
}

struct trace *reader_open_joined(int argc, char **argv, const struct trace_filter *filter)
{
	size_t count = 0;
	struct series_file *files;
	struct trace_part *parts;
	struct trace *whole;
	char *name;

	if (argc < 2)
		return reader_open(argc, argv, filter);
	files = series_order(argv, (size_t)argc);
	parts = xcalloc((size_t)argc, sizeof(*parts));
	for (size_t i = 0; files[i].path; count = ++i) {
		parts[i] = (struct trace_part){ reader_open_path(files[i].path, NULL),
			                        files[i].counted_ns };
		if (!parts[i].trace)
			exit(EXIT_FAILURE);
		check_clocks(parts[0].trace, parts[i].trace);
	}
	qsort(parts, count, sizeof(*parts), compare_parts);
	name = xasprintf("the join of %d traces", argc);
	whole = begin(trace_join(name, parts, count), filter);
	free(name);
	free(parts);
	free(files);
	return whole;
}

struct trace *reader_open(int argc, char **argv, const struct trace_filter *filter)
{
	struct trace *trace;

	if (argc > 1)
		die_usage("this command reads one trace, but '%s' follows '%s'", argv[1], argv[0]);
	trace = reader_open_path(argv[0], filter);
	if (!trace)
		exit(EXIT_FAILURE);
	return trace;
}

void reader_close(struct trace *trace)
{
	if (trace && trace->error)
		print_error("%s", trace->error);
	trace_close(trace);
}

struct out *reader_output(char *const *operands, const char *path)
{
	static const char *const usual[] = { TRACE_DEFAULT_PATH, NULL };
	struct out *out = out_create(path, *operands ? (const char *const *)operands : usual);

	out->paged = !path;
	return out;
}

int reader_finish(struct trace *trace, struct out *out, int failed)
{
	if (failed) {
		outfile_discard(&out->file);
		free(out);
	} else {
		out_close(out);
		trace_warn(trace);
	}
	reader_close(trace);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const char *call_ending(const struct trace_call *call)
{
	static const char *const words[] = {
		[TRACE_END_UNWIND] = "unwound",
		[TRACE_END_JUMP] = "left by a jump",
		[TRACE_END_TAIL] = "left by a tail call",
		[TRACE_END_UNFINISHED] = "unfinished",
		[TRACE_END_LOST] = "end lost",
	};

	if (call->flags & TRACE_CALL_CLIPPED)
		return "ends after the range";
	return call->end < ARRAY_SIZE(words) ? words[call->end] : NULL;
}
