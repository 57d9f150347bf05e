#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/attach/remote.h"
#include "cli/base/command.h"
#include "cli/base/outfile.h"
#include "cli/base/procfs.h"
#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/session/attach.h"
#include "cli/session/launch.h"
#include "cli/session/probes.h"
#include "trace/drain/flight.h"

#define NOT_GIVEN UINT64_MAX
#define MAX_BUFFER ((uint64_t)SESSION_MAX_BLOCKS * BLOCK_SIZE)

extern const struct command cmd_record;

static const char *const on_full_words[] = { "wait", "drop", NULL };
static const char *const clock_words[] = { "tsc", "tick", "monotonic", NULL };

#define SETTING(kind, ...) OPTION_##kind(struct record_settings, __VA_ARGS__)

static const struct option_spec general[] = {
	{ 'o', "output", "FILE", "where to write (default: trace.latent)",
	  SETTING(STRING, output) },
	{ 'p', "pid", "PID,...", "record these running processes",
	  SETTING(CUSTOM, pids, option_add_pids) },
	{ 0, "tree", NULL, "with -p: also their descendants, present and future",
	  SETTING(FLAG, tree) },
	{ 0, "force", NULL, "with -p: attach although latent cannot show that it is safe",
	  SETTING(FLAG, force) },
	{ 0, "duration", "TIME", "with -p: detach after this long", SETTING(TIME, duration_ns) },
	{ 0, "on-full", "WHAT",
	  "what a thread does when its ring is full (default: wait; with -p, drop)",
	  SETTING(CHOICE, on_full, on_full_words) },
	{ 0, "buffer", "SIZE",
	  "shared memory for all rings together (default: 128M; with -p or --ring, 48M)",
	  SETTING(SIZE, buffer) },
	{ 0, "workers", "N", "drain on at most this many cores (default: all, as far as needed)",
	  SETTING(COUNT, workers) },
	{ 0, "max-size", "SIZE",
	  "end the trace at about this size; or keep this much of snapshots (default: 256M)",
	  SETTING(SIZE, max_size) },
	{ 0, "clock", "CLOCK", "the time source (default: tsc, where it is fit)",
	  SETTING(CHOICE, clock, clock_words) },
	{ 0, "max-overhead", "PERCENT",
	  "time fewer functions, to add about this much CPU time (default: off; with -p, 5)",
	  SETTING(PERCENT, max_overhead) },
	{ 'v', "verbose", NULL, "say how much was patched and written", SETTING(FLAG, verbose) },
	{ 0 },
};

static const struct option_spec choosing[] = {
	{ 'P', "patch", "PATTERN", "patch only these functions",
	  SETTING(PATTERNS, selection.patch.patterns) },
	{ 'U', "unpatch", "PATTERN", "leave these functions alone",
	  SETTING(PATTERNS, selection.unpatch.patterns) },
	{ 0, "count", "PATTERN", "only count these functions' calls, and read no clock for them",
	  SETTING(PATTERNS, selection.count.patterns) },
	{ 'F', "filter", "PATTERN", "keep only these functions and what they call",
	  SETTING(PATTERNS, selection.only_under.patterns) },
	{ 'N', "notrace", "PATTERN", "leave out these functions and what they call",
	  SETTING(PATTERNS, selection.not_under.patterns) },
	{ 'T', "tracepoint", "PATTERN",
	  "also record these tracepoints and USDT probes, such as 'db:*' or 'db:query=int,str'",
	  SETTING(CUSTOM, selection, option_set_tracepoints) },
	{ 0, "libcalls", NULL, "also record calls into libraries that have no sites",
	  SETTING(FLAG, libcalls) },
	{ 'A', "arguments", "PATTERN",
	  "record these functions' arguments, typed by DWARF or as in 'f=path:str,int'",
	  SETTING(CUSTOM, selection.values.arguments, option_set_arguments) },
	{ 'R', "result", "PATTERN",
	  "record what these functions return, typed by DWARF or as in 'f=int'",
	  SETTING(CUSTOM, selection.values.results, option_set_result) },
	{ 0, "value", "PATTERN=EXPR", "record a C expression at entry, as in 'serve=r->path'",
	  SETTING(CUSTOM, selection.values.expressions, option_set_expression) },
	{ 0, "when", "PATTERN=COND",
	  "keep only the calls for which it holds, and what they call, as in 'serve=r->size > 100'",
	  SETTING(CUSTOM, selection.values.conditions, option_set_expression) },
	{ 0, "locks", NULL, "also record waits for mutexes and rwlocks, and who held them",
	  SETTING(FLAG, locks) },
	{ 0, "off-cpu", NULL, "also record when threads wait or are preempted",
	  SETTING(FLAG, off_cpu) },
	{ 'D', "depth", "DEPTH", "keep calls at most this deep", SETTING(COUNT, max_depth) },
	{ 't', "time-filter", "TIME", "keep calls that last at least this long, and count the rest",
	  SETTING(TIME, min_ns) },
	{ 0 },
};

static const char *add_watch(const struct option_spec *option, void *field, const char *text)
{
	const char *sign = strrchr(text, '>'), *end = sign;
	struct selection *selection = field;
	struct watch watch = { 0 };

	(void)option;
	while (end && end > text && end[-1] == ' ')
		end--;
	if (!sign || end == text || !parse_time(sign + 1 + strspn(sign + 1, " "), &watch.ns))
		return "a function and a time in quotes, such as 'handle_request>5ms'";
	watch.pattern = xstrndup(text, (size_t)(end - text));
	array_push(&selection->watches, watch);
	return NULL;
}

static const struct option_spec flight[] = {
	{ 0, "ring", "SIZE", "keep only each thread's newest events, and write them at the end",
	  SETTING(SIZE, ring) },
	{ 0, "snapshot-when", "NAME>TIME", "also write them when a call is that slow",
	  SETTING(CUSTOM, selection, add_watch) },
	{ 0, "snapshots", "N", "stop recording after this many snapshots",
	  SETTING(COUNT, snapshots) },
	{ 0 },
};

static void check_flight(struct record_settings *settings)
{
	if (settings->ring == NOT_GIVEN)
		settings->ring = settings->selection.watches.count ? FLIGHT_USUAL_RING : 0;
	else if (!settings->ring || settings->ring > MAX_BUFFER / 2)
		die_usage("--ring must be more than 0 and at most 2G");
	if (settings->buffer && settings->ring > settings->buffer / 2)
		die_usage(
			"--buffer holds the rings of all threads, and must be at least twice --ring");
	if (settings->snapshots != ANY_SNAPSHOTS && !settings->ring)
		die_usage("--snapshots goes with --ring or --snapshot-when");
	if (settings->max_size && settings->ring &&
	    (settings->snapshots != ANY_SNAPSHOTS || !settings->selection.watches.count))
		die_usage("--max-size limits a stream, or --snapshot-when without --snapshots");
	if (!settings->snapshots)
		die_usage("--snapshots 0 would record nothing");
	if (settings->selection.watches.count > SESSION_WATCHES)
		die_usage("--snapshot-when can be given at most %d times; its NAME may be a glob",
		          SESSION_WATCHES);
	if ((settings->selection.watches.count || settings->snapshots != ANY_SNAPSHOTS) &&
	    outfile_is_stream(settings->output))
		die_usage("snapshots are named after the output, and %s is not a file; give -o one",
		          settings->output);
}

/* A slow call is told in about this many callees, and what ran beside it in this many groups. */
#define SNAPSHOT_CALLEES 100
#define SNAPSHOT_GROUPS 4

static void settle_folding(struct record_settings *settings)
{
	uint64_t slow_ns = UINT64_MAX;

	array_for_each(watch, &settings->selection.watches)
		slow_ns = min(slow_ns, watch->ns);
	if (settings->min_ns == NOT_GIVEN)
		settings->min_ns =
			settings->selection.watches.count ? slow_ns / SNAPSHOT_CALLEES : 0;
	settings->min_ns = min(settings->min_ns, slow_ns);
	settings->group_ns = min(slow_ns / SNAPSHOT_GROUPS, USUAL_GROUP_NS);
}

static void check_settings(struct record_settings *settings)
{
	if (!strcmp(settings->output, "-"))
		die_usage("standard output belongs to the recorded command; give -o a file");
	if (settings->buffer == NOT_GIVEN)
		settings->buffer = 0;
	else if (settings->buffer < SESSION_MIN_BUFFER || settings->buffer > MAX_BUFFER)
		die_usage("--buffer must be between 256K and 4G");
	if (settings->workers == NOT_GIVEN)
		settings->workers = 0;
	else if (!settings->workers || settings->workers > MAX_WORKERS)
		die_usage("--workers must be between 1 and %d", MAX_WORKERS);
	if (!settings->max_size)
		die_usage("--max-size 0 would record nothing");
	if (settings->max_size == NOT_GIVEN)
		settings->max_size = 0;
	if (!settings->max_depth)
		die_usage("-D 0 would keep nothing; the outermost calls are at depth 1");
	settings_settle(settings, settings->pid);
	check_flight(settings);
	settle_folding(settings);
	settings->off_cpu |= settings->locks;
}

static void add_option(string_array *words, const char *option, const char *value)
{
	array_push(words, option);
	array_push(words, value);
}

/* The options that leave calls out, as one allocated line. */
static char *filters_text(const struct record_settings *settings)
{
	struct unit_text time = format_time_option(settings->min_ns);
	char depth[24], *line;
	string_array words = { 0 };

	array_for_each(pattern, &settings->selection.only_under.patterns)
		add_option(&words, "-F", *pattern);
	array_for_each(pattern, &settings->selection.not_under.patterns)
		add_option(&words, "-N", *pattern);
	array_for_each(condition, &settings->selection.values.conditions)
		add_option(&words, "--when", condition->typed_as);
	snprintf(depth, sizeof(depth), "%" PRIu64, settings->max_depth);
	if (settings->max_depth)
		add_option(&words, "-D", depth);
	if (settings->min_ns)
		add_option(&words, "-t", time.text);
	array_push(&words, NULL);
	line = shell_line((char **)words.items);
	array_free(&words);
	return line;
}

static int run(int argc, char **argv)
{
	struct record_settings settings = {
		.output = "trace.latent",
		.max_depth = UINT64_MAX,
		.min_ns = NOT_GIVEN,
		.on_full = ON_FULL_USUAL,
		.clock = CLOCK_CHOICE_BEST,
		.duration_ns = NO_DURATION,
		.buffer = NOT_GIVEN,
		.workers = NOT_GIVEN,
		.ring = NOT_GIVEN,
		.snapshots = ANY_SNAPSHOTS,
		.max_size = NOT_GIVEN,
		.max_overhead = OVERHEAD_NOT_GIVEN,
	};
	char **words = memcpy(xcalloc((size_t)argc + 1, sizeof(*words)), argv,
	                      (size_t)argc * sizeof(*words));
	int operands = command_parse(&cmd_record, &settings, argc, argv), status;

	if (!operands && !settings.pid)
		die_usage(
			"record needs a command to run or -p PID, as in: latent record -- ./prog");
	if (operands && settings.pid)
		die_usage("record takes a command or -p, not both");
	check_settings(&settings);
	settings_check_expressions(&settings, operands ? argv[0] : NULL);
	if (settings.max_depth == UINT64_MAX)
		settings.max_depth = 0;
	argc -= operands;
	words[argc && !strcmp(words[argc - 1], "--") ? argc - 1 : argc] = NULL;
	settings.options = shell_line(words);
	settings.filters = filters_text(&settings);
	settings.command = settings.pid ? proc_command(settings.pid) : shell_line(argv);
	free(words);

	status = settings.pid ? record_process(&settings) : record_command(&settings, argv);
	array_free(&settings.pids);
	free(settings.options);
	free(settings.filters);
	free(settings.command);
	selection_free(&settings.selection);
	return status;
}

const struct command cmd_record = {
	.name = "record",
	.section = COMMAND_RECORD,
	.summary = "record every call of a program",
	.usage =
		"[OPTION...] [--] COMMAND...\n[OPTION...] -p PID[,PID...] [--tree] [--duration TIME]",
	.description =
		"Runs COMMAND and records each call of every function that has a site, in all its "
		"threads and descendants, until the last of them has ended. Exits with the command's status.\n"
		"A program without sites is patched where a pattern asks for it, as -P '*' does.\n"
		"With -p, records a running process until Ctrl-C or --duration, and leaves its code as it was.\n"
		"With --ring, Enter or SIGUSR1 writes a snapshot: trace.1.latent, trace.2.latent and so on.\n"
		"Functions that -P and -U leave unpatched cost nothing. -F, -N and -D only make the trace smaller. "
		"With -t, the program folds short calls into counts and histograms; --snapshot-when does so by itself, unless -t is 0. "
		"A PATTERN is a glob on the demangled name, optionally followed by @module.",
	.groups =
		(const struct option_group[]){
			{ "Options", general, 0 },
			{ "What to record", choosing, 0 },
			{ "Flight recorder", flight, 0 },
			{ 0 },
		},
	.examples =
		(const struct command_example[]){
			{ "latent record -- ./prog input.txt",
	                  "record everything into trace.latent" },
			{ "latent record -P '*' -- git log",
	                  "record a program that was not built for it" },
			{ "latent record -P 'parse_*' -P '*@libz' ./prog",
	                  "patch some functions and one library" },
			{ "latent record --libcalls -A '*' -R '*' ls",
	                  "see what a program that was never rebuilt asks of libc" },
			{ "latent record -p 1234 --duration 2s", "record a running process" },
			{ "latent record -p 1234 --ring 8M --snapshot-when 'serve>5ms' --snapshots 1",
	                  "catch one slow call" },
			{ "latent record -p 1234 --snapshot-when 'serve>5ms' --value 'serve=r->path'",
	                  "say which requests are slow" },
			{ "latent record -F handle_request -t 10us ./server",
	                  "keep the slower calls under one function" },
			{ 0 },
		},
	.stop_at_operand = true,
	.run = run,
};
