#include "cli/session/summary.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/units.h"
#include "cli/session/untraced.h"
#include "cli/toolchain/diagnosis.h"

void summary_lack(struct recording *recording, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	print_warning("%s", text);
	*strchrnul(text, '\n') = 0;
	trace_writer_note(recording->writer,
	                  &(struct trace_note_def){ .kind = TRACE_NOTE_MISSING, .text = text });
}

static const char *reason(int error)
{
	switch (-error) {
	case EACCES:
	case EPERM:
		return "this system lets no code be written";
	case ETIMEDOUT:
		return "the recorder did not answer in time";
	case ENOTSUP:
		return "the program has a hardware shadow stack";
	default:
		return strerror(-error);
	}
}

static void summarise_patching(struct recording *recording, const struct session_status *status)
{
	if (status->patch_error)
		summary_lack(
			recording,
			"some functions could not be patched and ran untraced: %s\n`latent check` may tell more.",
			reason(status->patch_error));
	if (status->passed_over)
		summary_lack(
			recording,
			"%s sites were left alone: they held a debugger's breakpoint or other code, or were five one-byte NOPs under running threads",
			format_count(status->passed_over).text);
	if (status->edge_error)
		summary_lack(recording, "a process had only its entries recorded: %s",
		             reason(status->edge_error));
	if (status->without_edge)
		summary_lack(
			recording,
			"%s calls are untimed, since there was no room for more call sites\nChoose fewer functions with -P or -U.",
			format_count(status->without_edge).text);
	if (recording->catalog.untimed_by)
		summary_lack(
			recording,
			"calls are counted but not timed: %s holds LLVM's unwinder, and no symbols to find it by\nRecord the unstripped file, or link libunwind as a shared library.",
			recording->catalog.untimed_by->path);
	if (recording->settings->selection.values.full)
		summary_lack(
			recording,
			"some functions are without their values: there is room for those of about 100,000\nChoose fewer with -A and -R.");
	if (recording->catalog.full)
		summary_lack(
			recording,
			"some modules ran untraced: one recording holds 16 million functions in 65,536 files");
}

static void summarise_instrumented(struct recording *recording)
{
	array_for_each(each, &recording->catalog.files) {
		const struct code_file *file = *each;
		const char *option = file->binary && file->count && !file->exports
		                             ? binary_untimed_by_option(file->binary)
		                             : NULL;

		if (option)
			summary_lack(
				recording,
				"most calls in %s are counted but not timed, since %s reads the return address\nBuild it without that option.",
				file->path, option);
	}
}

static void write_ringless(struct recording *recording, uint64_t events)
{
	struct trace_writer_stack *stack =
		trace_writer_stack_begin(recording->writer, TRACE_STACK_THREAD);
	uint32_t thread = recording->tasks.thread_count + 1;

	trace_writer_thread(recording->writer,
	                    &(struct trace_thread_def){ .id = thread, .name = "(without a ring)" });
	trace_writer_switch(recording->writer, stack, thread);
	trace_writer_lost(recording->writer, events, clock_ns(CLOCK_MONOTONIC));
}

static const char *cause_of_losses(const struct recording *recording)
{
	if (!recording->arena.map.config.wait)
		return "to full rings; the trace shows where\n"
		       "Use --on-full wait or a larger --buffer, or choose fewer functions with -P or -U.";
	if (recording->arena.map.header->stalled)
		return "while the recorder did not respond; the trace shows where\n"
		       "A program waits two seconds for its recorder, and then runs on.";
	return "by threads that could not write to their rings; the trace shows where\n"
	       "That happens in the handler of a fault or a trap that has interrupted the recorder.";
}

static bool filters_left_nothing(const struct recording *recording)
{
	const struct record_settings *settings = recording->settings;

	return recording->tasks.thread_count && trace_writer_is_empty(recording->writer) &&
	       (settings->min_ns || settings->selection.only_under.patterns.count ||
	        settings->selection.not_under.patterns.count);
}

static void summarise_losses(struct recording *recording, const struct session_status *status)
{
	const struct session_config *config = &recording->arena.map.config;
	uint64_t without_ring = status->without_thread + status->without_tls;

	if (without_ring)
		write_ringless(recording, without_ring);
	if (status->without_tls)
		summary_lack(
			recording,
			"%s events were lost by tasks that clone() made without thread-local data of their own",
			format_count(status->without_tls).text);
	if (status->without_thread)
		print_warning(
			"%s events were lost by threads beyond the %s that can be recorded at once\nA larger --buffer holds more threads.",
			format_count(status->without_thread).text,
			format_count(config->threads).text);
	if (recording->tasks.switches.overflowed || recording->tasks.switches.lost)
		summary_lack(
			recording,
			"some time off the CPU is missing: threads switched faster than the recorder read, and at least %s switches were lost",
			format_count(max(recording->tasks.switches.lost, UINT64_C(1))).text);
	if (recording->tasks.switches.unplaced)
		summary_lack(
			recording,
			"some time off the CPU is missing from its calls: a thread waited too many times with no event in between\n"
			"Record a function that it calls between its waits, with -P or --libcalls.");
	if (recording->tasks.lost)
		print_warning("%s events were lost %s", format_count(recording->tasks.lost).text,
		              cause_of_losses(recording));
}

static void summarise_no_sites(struct recording *recording)
{
	char *cause = recording->program ? diagnose_untraced(recording->program) : NULL;

	if (cause)
		summary_lack(recording, "the trace is empty: %s", cause);
	else if (recording->program && !recording->arena.map.header->status.processes)
		summary_lack(
			recording,
			"the trace is empty: the program could not load the runtime or reach the shared memory\n`latent check` may tell more.");
	else
		summary_lack(recording, "the trace is empty: no function with a site was found");
	free(cause);
	if (recording->arena.map.header->status.processes && !recording->settings->libcalls)
		print_notice("--libcalls records its calls into libraries, without rebuilding it");
}

void summarise(struct recording *recording)
{
	const struct session_status *status = &recording->arena.map.header->status;

	/* The recorder stopped answering then, which would pass for other faults. */
	if (recording->write_failed)
		return;
	if (recording->damaged) {
		summary_lack(
			recording,
			"the program wrote over the memory that it shares with the recorder: the trace ends there, and its last calls may be wrong\nLook for a stray pointer, as with -fsanitize=address.");
		return;
	}
	summarise_patching(recording, status);
	summarise_instrumented(recording);
	libcalls_summarise(recording);
	summarise_losses(recording, status);
	if (recording->budget.dropped && !recording->snapshots.reason[0] &&
	    !recording->settings->viewer)
		print_notice(
			"functions dropped to keep within --max-overhead: %s; `latent info` lists them",
			format_count(recording->budget.dropped).text);
	untraced_tell(recording->arena.map.header, recording->writer);
	if (recording->catalog.files.count)
		selection_warn(&recording->settings->selection);
	pattern_set_warn(&recording->settings->selection.tracepoints, "-T",
	                 "tracepoint's provider:name");
	if (filters_left_nothing(recording)) {
		summary_lack(recording, "the trace is empty: -F, -N and -t left no call\n"
		                        "Record without them: every reader takes them too.");
		return;
	}
	/* A fork is an event too. */
	if (recording->tasks.thread_count &&
	    (recording->catalog.wanted || recording->tracepoints.recorded.count))
		return;
	if (recording->tracepoints.recorded.count && !recording->catalog.wanted)
		summary_lack(recording, "the trace is empty: none of the chosen tracepoints fired");
	else if (recording->tracepoints.any_seen && !recording->catalog.files.count)
		summary_lack(
			recording,
			"the trace is empty: no function has a site, and no tracepoint was chosen\nRecord the tracepoints with -T '*', or build with `latent cc`.");
	else if (!recording->catalog.files.count)
		summarise_no_sites(recording);
	else if (!recording->catalog.wanted)
		summary_lack(recording, "the trace is empty: -P and -U left no function to record");
	else
		summary_lack(recording,
		             "the trace is empty: none of the chosen functions was called");
}

void summarise_sizes(const struct recording *recording)
{
	const struct session_status *status = &recording->arena.map.header->status;

	if (recording->settings->verbose)
		print_notice(
			"patched %s sites in %s with %s core syncs; wrote %s events of %s threads in %s",
			format_count(status->patched).text, format_time(status->patch_ns).text,
			format_count(status->syncs).text, format_count(recording->events).text,
			format_count(recording->tasks.thread_count).text,
			format_size(recording->sink.size).text);
}
