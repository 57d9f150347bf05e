#include "cli/analysis/warn.h"

#include "cli/base/message.h"
#include "cli/base/units.h"

#define MAX_NOTES_SHOWN 3

char *trace_note_text(const struct trace *trace, const struct trace_note *note)
{
	uint64_t ns = note->ns > trace->first_ns ? note->ns - trace->first_ns : 0;
	const char *colon = *note->text ? ": " : "";

	switch (note->kind) {
	case TRACE_NOTE_DROPPED:
		return xasprintf("%s was dropped at %s%s%s", note->function->name,
		                 format_time(ns).text, colon, note->text);
	case TRACE_NOTE_UNTIMED:
		return xasprintf("%s is untimed%s%s", note->function->name, colon, note->text);
	case TRACE_NOTE_UNTRACED:
		return xasprintf("process %u was not traced%s%s", note->pid, colon, note->text);
	default:
		return xstrdup(note->text);
	}
}

/* Untimed calls are marked where they appear, so they need no warning. */
static void warn_of_notes(const struct trace *trace)
{
	size_t dropped = 0, others = 0;

	array_for_each(note, &trace->notes) {
		char *text;

		dropped += note->kind == TRACE_NOTE_DROPPED;
		if ((note->kind != TRACE_NOTE_MISSING && note->kind != TRACE_NOTE_UNTRACED) ||
		    others++ >= MAX_NOTES_SHOWN)
			continue;
		text = trace_note_text(trace, note);
		print_warning("%s: %s", trace->path, text);
		free(text);
	}
	if (others > MAX_NOTES_SHOWN)
		print_warning("%s lacks more than that: `latent info` lists it all", trace->path);
	if (dropped)
		print_warning("%s lacks calls of %s function%s, dropped to save overhead\n"
		              "`latent info` says which, and when.",
		              trace->path, format_count(dropped).text, dropped == 1 ? "" : "s");
}

bool trace_is_whole(const struct trace *trace)
{
	array_for_each(note, &trace->notes)
		if (note->kind != TRACE_NOTE_REMARK && note->kind != TRACE_NOTE_UNTIMED)
			return false;
	return !trace->cut && !trace->damaged_chunks && !trace->run.lost_events;
}

void trace_warn(const struct trace *trace)
{
	if (trace->cut)
		print_warning(
			"%s is cut short: whatever came after its first %s is missing\n"
			"It is still being written, or its recorder was killed, the disk filled "
			"up or a copy stopped early.",
			trace->path, format_time(trace->last_ns - trace->first_ns).text);
	if (trace->damaged_chunks)
		print_warning("%s is damaged: the calls or names in %s of its chunks are missing\n"
		              "The rest was read. Calls that span the damage are split in two.",
		              trace->path, format_count(trace->damaged_chunks).text);
	if (trace->run.too_deep)
		print_warning("%s lost %s call%s to the limit on depth\n"
		              "Leave the recursive functions out with -U.",
		              trace->path, format_count(trace->run.too_deep).text,
		              trace->run.too_deep == 1 ? "" : "s");
	if (trace->run.lost_events > trace->run.too_deep)
		print_warning("%s lost %s event%s, so some calls are missing\n"
		              "Record with --on-full wait, or fewer functions with -P or -U.",
		              trace->path, format_count(trace->run.lost_events).text,
		              trace->run.lost_events == 1 ? "" : "s");
	warn_of_notes(trace);
	/* -t comes last, and by itself leaves every call counted. */
	if (*trace->run.filters && strncmp(trace->run.filters, "-t ", 3) != 0)
		print_notice("%s was recorded with %s, which left calls out", trace->path,
		             trace->run.filters);
	if (trace->run.resolution_ns >= NSEC_PER_USEC)
		print_notice(
			"the clock of %s has a resolution of %s: counts are exact, shorter times are not",
			trace->path, format_time(trace->run.resolution_ns).text);
	if (!trace->showed_nothing)
		return;
	if (trace->was_filtered && trace->edges.count)
		print_warning("no calls in %s pass the filters", trace->path);
	else
		print_warning("%s is empty: it has no calls\n"
		              "`latent check PROGRAM` says whether a program can be traced.",
		              trace->path);
}
