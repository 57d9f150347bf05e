/* What a trace lacks, told both to the trace and to the user. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/digits.h"
#include "trace/pipeline/pipeline.h"

#define MAX_UNTRACED_WARNINGS 3

static const struct {
	const char *why, *fix;
} reasons[UNTRACED_REASONS] = {
	[UNTRACED_STATIC] = { "is static and lacks the runtime",
	                      "Link it with `latent cc --link-runtime`." },
	[UNTRACED_PRIVILEGED] = { "runs with raised privileges, where the runtime ignores its environment",
	                          "Trace a copy without that privilege, as a user who has it already." },
	[UNTRACED_FOREIGN] = { "is built for another CPU or C library",
	                       "Record it with a latent that is built for the same." },
	[UNTRACED_NO_LIBRARY] = { "was started under another root or user, out of the runtime's reach",
	                          "Run latent record there, or as that user." },
	[UNTRACED_NO_ARENA] = { "was started by another user or in a sandbox, out of the recorder's reach",
	                        "Run latent record there, or as that user." },
	[UNTRACED_LIMITS] = { "was started with too low a limit on memory",
	                      "Raise `ulimit -v` or `ulimit -d`, or ask for a smaller --buffer." },
	[UNTRACED_NESTED] = { "belongs to another recording",
	                      "Its calls are in that one's trace." },
	[UNTRACED_CLEARED] = { "was run by system() or popen() without latent's variables",
	                       "Leave LD_PRELOAD and " SESSION_VARIABLE " in the environment." },
	[UNTRACED_SECCOMP] = { "was run by system() or popen() under a seccomp filter, or under one too long to pass on",
	                       "Record it by itself." },
	[UNTRACED_NO_COUNTER] = { "turned the time-stamp counter off, as seccomp's strict mode does, and ran untraced from then on",
	                          "Record it without that." },
	[UNTRACED_OWN_THREADS] = { "made a thread with a thread pointer of its own, and ran untraced from then on",
	                           "Only libc's threads can be recorded." },
	[UNTRACED_FILTER] = { "installed a seccomp filter that forbids latent's calls, and ran untraced from then on",
	                      "Start it under `latent record` instead." },
	[UNTRACED_MEMORY] = { "limited or locked its memory, where the rings would count, and ran untraced from then on",
	                      "Attach to it after that." },
};

PRINTF_LIKE(2, 3) static void warn(const struct pipeline *pipeline, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (pipeline->options.warn)
		pipeline->options.warn(text);
}

void pipeline_missing(struct pipeline *pipeline, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	warn(pipeline, "%s", text);
	*strchrnul(text, '\n') = 0;
	trace_writer_note(pipeline->writer,
	                  &(struct trace_note_def){ .kind = TRACE_NOTE_MISSING, .text = text });
}

void pipeline_overwritten(struct pipeline *pipeline, const char *what, uint64_t count)
{
	char text[128];

	snprintf(text, sizeof(text), "%s: %s", what, format_count(count).text);
	if (count)
		trace_writer_note(
			pipeline->writer,
			&(struct trace_note_def){ .kind = TRACE_NOTE_OVERWRITTEN, .text = text });
}

static const char *patch_failure(int64_t error)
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
		return strerror((int)-error);
	}
}

static void tell_of_hazard(struct pipeline *pipeline, const struct session_status *status)
{
	if (status->hazard == HAZARD_UNWINDER)
		pipeline_missing(
			pipeline,
			"calls are counted but not timed: %.*s holds LLVM's unwinder, and no symbols to find it by\nRecord the unstripped file, or link libunwind as a shared library.",
			(int)sizeof(status->hazard_module), status->hazard_module);
	else if (status->hazard == HAZARD_LOADER)
		pipeline_missing(
			pipeline,
			"calls are counted but not timed: the program has a pointer to dlopen() or dlsym(), and latent cannot patch this libc's\nCall them by name, and build without -fno-plt.");
	else if (status->hazard == HAZARD_OWN_LIST)
		pipeline_missing(
			pipeline,
			"calls are counted but not timed: %.*s has a dl_iterate_phdr() of its own, which would hide latent's frames from an exception\nStart it under `latent record` instead.",
			(int)sizeof(status->hazard_module), status->hazard_module);
	else if (status->hazard == HAZARD_LEAK_CHECKER)
		pipeline_missing(
			pipeline,
			"calls are counted but not timed: leak suppressions would not match without fast_unwind_on_malloc=0\nPut that in LSAN_OPTIONS.");
}

static void tell_of_patching(struct pipeline *pipeline, const struct session_status *status)
{
	if (status->patch_error)
		pipeline_missing(
			pipeline,
			"some functions could not be patched and ran untraced: %s\n`latent check` may tell more.",
			patch_failure(status->patch_error));
	if (status->late_modules)
		pipeline_missing(
			pipeline,
			"the first calls of libraries that were loaded meanwhile may be missing, since the process did not wait for them to be patched: %s",
			format_count(status->late_modules).text);
	if (status->passed_over)
		pipeline_missing(
			pipeline,
			"%s sites were left alone: they held a debugger's breakpoint or other code, were several instructions that a thread may have been between, or had too little room for a jump that a thread can be cancelled in",
			format_count(status->passed_over).text);
	if (status->edge_error)
		pipeline_missing(pipeline, "a process had only its entries recorded: %s",
		                 patch_failure(status->edge_error));
	tell_of_hazard(pipeline, status);
	if (status->without_edge)
		pipeline_missing(
			pipeline,
			"%s calls are untimed, since there was no room for more call sites\nChoose fewer functions with -P or -U. If the program links liblatent.a, add -Wl,-u,latent_large_space.",
			format_count(status->without_edge).text);
	if (pipeline->options.catalog->refused)
		pipeline_missing(
			pipeline,
			"some modules ran untraced, for want of memory or of ids: one recording holds 16 million functions in 65,536 files");
}

static void write_ringless(struct pipeline *pipeline, uint64_t events)
{
	struct trace_writer *writer = pipeline->writer;
	struct trace_thread_def thread = { pipeline->threads + 1, .name = "(without a ring)" };

	trace_writer_thread(writer, &thread);
	trace_writer_switch(writer, trace_writer_stack_begin(writer, TRACE_STACK_THREAD),
	                    thread.id);
	trace_writer_lost(writer, events, pipeline->end_ns);
}

static const char *cause_of_losses(const struct session_map *map)
{
	if (!map->config.wait)
		return "to full rings; the trace shows where\n"
		       "Use --on-full wait or a larger --buffer, or choose fewer functions with -P or -U.";
	if (map->header->stalled)
		return "while the recorder did not respond; the trace shows where\n"
		       "A program waits two seconds for its recorder, and then runs on.";
	return "by threads that could not write to their rings; the trace shows where\n"
	       "That happens in the handler of a fault or a trap that has interrupted the recorder.";
}

static void tell_of_losses(struct pipeline *pipeline, const struct session_status *status)
{
	const struct session_map *map = pipeline->options.map;
	uint64_t without_ring = status->without_thread + status->without_tls;

	if (without_ring)
		write_ringless(pipeline, without_ring);
	if (status->without_tls)
		pipeline_missing(
			pipeline,
			"%s events were lost by tasks that clone() made without thread-local data of their own",
			format_count(status->without_tls).text);
	if (status->without_thread)
		warn(pipeline,
		     "%s events were lost by threads beyond the %s that can be recorded at once\nA larger --buffer holds more threads.",
		     format_count(status->without_thread).text,
		     format_count(map->config.threads).text);
	if (pipeline->lost)
		warn(pipeline, "%s events were lost %s", format_count(pipeline->lost).text,
		     cause_of_losses(map));
	pipeline_overwritten(pipeline, "ended threads whose rings were given to others",
	                     status->evicted);
	if (nest_too_deep(pipeline->nest))
		warn(pipeline,
		     "%s calls were lost, since they were nested too deeply\nLeave the recursive functions out with -U.",
		     format_count(nest_too_deep(pipeline->nest)).text);
	if (pipeline->error)
		pipeline_missing(pipeline, "the recorder ran out of memory, so calls are missing");
}

static void tell_of_program(struct pipeline *pipeline, const struct session_untraced *entry,
                            bool aloud)
{
	char times[48] = "", text[320];

	if (entry->times > 1)
		snprintf(times, sizeof(times), " (%s times)", format_count(entry->times).text);
	snprintf(text, sizeof(text), "%.*s %s%s", (int)sizeof(entry->program), entry->program,
	         reasons[entry->reason].why, times);
	trace_writer_note(
		pipeline->writer,
		&(struct trace_note_def){ TRACE_NOTE_UNTRACED, (uint32_t)entry->pid, 0, text });
	if (aloud)
		warn(pipeline, "process %d was not traced: %s\n%s", entry->pid, text,
		     reasons[entry->reason].fix);
}

static void tell_of_untraced(struct pipeline *pipeline, const struct session *header)
{
	uint32_t told = 0;

	for (size_t i = 0; i < SESSION_UNTRACED; i++) {
		struct session_untraced entry;

		memcpy(&entry, &header->untraced[i], sizeof(entry));
		if (entry.times && entry.reason && entry.reason < UNTRACED_REASONS)
			tell_of_program(pipeline, &entry, told++ < MAX_UNTRACED_WARNINGS);
	}
	if (told > MAX_UNTRACED_WARNINGS)
		warn(pipeline, "more processes were not traced: `latent info` lists them");
	if (header->status.started_programs)
		pipeline_missing(
			pipeline,
			"programs that were started during the recording lack their first calls, and those that soon ended are missing\nTo have all their calls, start the first process under `latent record`.");
	if (header->untraced_beyond)
		pipeline_missing(pipeline, "%s further processes were not traced",
		                 format_count(header->untraced_beyond).text);
}

void pipeline_tell_missing(struct pipeline *pipeline)
{
	const struct session *header = pipeline->options.map->header;

	tell_of_patching(pipeline, &header->status);
	tell_of_losses(pipeline, &header->status);
	tell_of_untraced(pipeline, header);
}
