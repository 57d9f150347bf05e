#include "cli/analysis/reader.h"
#include "cli/base/message.h"

static void show_progress(uint64_t done, uint64_t total)
{
	if (done)
		progress_update("Reading", done, total);
	else
		progress_clear();
}

struct trace *reader_open_path(const char *path, const struct trace_filter *filter)
{
	struct trace *trace = trace_open(path);

	if (trace->error) {
		reader_close(trace);
		return NULL;
	}
	trace->progress = show_progress;
	filter_check(trace, filter);
	return trace;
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
