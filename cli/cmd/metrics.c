#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/outfile.h"
#include "cli/base/pidfile.h"
#include "cli/session/attach.h"
#include "cli/session/launch.h"
#include "cli/views/metrics/endpoint.h"
#include "cli/views/metrics/exposition.h"

#define FOLD_NS NSEC_PER_MSEC
#define FLUSH_NS (100 * NSEC_PER_MSEC)
#define SERVE_NS (10 * NSEC_PER_MSEC)
#define MIN_INTERVAL_NS (10 * NSEC_PER_MSEC)
#define LOOK_US 50000

extern const struct command cmd_metrics;

static char *current_text(void);

static struct metrics {
	struct record_settings recording;
	const char *output, *listen, *pid_file;
	uint64_t interval_ns;
	struct counters counters;
	struct exposition exposition;
	struct endpoint endpoint;
	uint64_t flushed_ns, served_ns, written_ns;
	bool cannot_write, lacks_value; /* and that has been said */
} metrics = {
	.recording = { .output = "the metrics",
	               .group_ns = USUAL_GROUP_NS,
	               .on_full = ON_FULL_USUAL,
	               .clock = CLOCK_CHOICE_BEST,
	               .duration_ns = NO_DURATION,
	               .max_overhead = OVERHEAD_NOT_GIVEN },
	.interval_ns = NSEC_PER_SEC,
	.counters.by_limit = 50,
	.exposition.most_rows = 100,
	.endpoint.text = current_text,
};

#define SETTING(kind, ...) OPTION_##kind(struct metrics, __VA_ARGS__)

static const struct option_spec general[] = {
	{ 'o', "output", "FILE", "keep this file up to date, as for node_exporter",
	  SETTING(STRING, output) },
	{ 'i', "interval", "TIME", "how often to replace it (default: 1s)",
	  SETTING(TIME, interval_ns) },
	{ 0, "listen", "[HOST:]PORT",
	  "serve /metrics over HTTP; on loopback unless a host is given", SETTING(STRING, listen) },
	{ 'p', "pid", "PID", "watch this running process, or several",
	  SETTING(CUSTOM, recording.pids, option_add_pids) },
	{ 0, "pid-file", "FILE", "watch the process that this names, and again after each restart",
	  SETTING(STRING, pid_file) },
	{ 0, "tree", NULL, "also their descendants, present and future",
	  SETTING(FLAG, recording.tree) },
	{ 0, "force", NULL, "attach although latent cannot show that it is safe",
	  SETTING(FLAG, recording.force) },
	{ 0, "duration", "TIME", "with -p: detach after this long",
	  SETTING(TIME, recording.duration_ns) },
	{ 0, "max-overhead", "PERCENT",
	  "time fewer functions, to add about this much CPU time (default: 5; for a command, off)",
	  SETTING(PERCENT, recording.max_overhead) },
	{ 0 },
};

static const struct option_spec choosing[] = {
	{ 'P', "patch", "PATTERN", "patch only these functions",
	  SETTING(PATTERNS, recording.selection.patch.patterns) },
	{ 'U', "unpatch", "PATTERN", "leave these functions alone",
	  SETTING(PATTERNS, recording.selection.unpatch.patterns) },
	{ 0, "count", "PATTERN", "only count these functions' calls, and read no clock for them",
	  SETTING(PATTERNS, recording.selection.count.patterns) },
	{ 0, "libcalls", NULL, "also watch calls into libraries that have no sites",
	  SETTING(FLAG, recording.libcalls) },
	{ 0, "buckets", "TIME,...",
	  "the histograms' bounds (default: 1, 2, 3 and 5 from 100ns to 10s)",
	  SETTING(CUSTOM, counters.bounds, option_set_buckets) },
	{ 0, "max-histograms", "N", "publish only those with the most time (default: 100)",
	  SETTING(COUNT, exposition.most_rows) },
	{ 0 },
};

static const struct option_spec values[] = {
	{ 0, "by", "VALUE", "make this value, of those below, the label `value`",
	  SETTING(STRING, counters.by) },
	{ 0, "value", "PATTERN=EXPR", "read a C expression at entry, as in 'serve=r->method'",
	  SETTING(CUSTOM, recording.selection.values.expressions, option_set_expression) },
	{ 'A', "arguments", "PATTERN", "read these functions' arguments",
	  SETTING(CUSTOM, recording.selection.values.arguments, option_set_arguments) },
	{ 'R', "result", "PATTERN", "read what these functions return",
	  SETTING(CUSTOM, recording.selection.values.results, option_set_result) },
	{ 0, "max-values", "N", "a function's values after so many are (others) (default: 50)",
	  SETTING(COUNT, counters.by_limit) },
	{ 0 },
};

static char *current_text(void)
{
	return exposition_text(&metrics.exposition, &metrics.counters);
}

/* False after a message. */
static bool write_file(void)
{
	struct outfile file;
	bool written;
	char *text;

	if (!metrics.output)
		return true;
	if (!outfile_open(&file, metrics.output, NULL, OUTFILE_OTHER))
		return false;
	text = current_text();
	written = dprintf(file.fd, "%s", text) >= 0;
	if (!written) {
		print_error("cannot write %s: %m", metrics.output);
		outfile_discard(&file);
	}
	free(text);
	return written && outfile_commit(&file);
}

/* A disk that is full may have room again later, but it need not fill a log meanwhile. */
static void publish(uint64_t now_ns)
{
	if (now_ns - metrics.served_ns >= SERVE_NS) {
		metrics.served_ns = now_ns;
		endpoint_round(&metrics.endpoint);
	}
	if (now_ns - metrics.written_ns >=
	    max(metrics.interval_ns, metrics.cannot_write ? 60 * NSEC_PER_SEC : 0)) {
		metrics.written_ns = now_ns;
		metrics.cannot_write = !write_file();
	}
}

static bool is_off(void *budget, uint32_t function)
{
	return budget_has_off(budget, function);
}

static void after_round(struct tracer *tracer)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	metrics.exposition.up = true;
	if (now_ns - metrics.flushed_ns >= FLUSH_NS) {
		metrics.flushed_ns = now_ns;
		trace_writer_flush(tracer->sink.pipeline.writer);
		metrics.exposition.unpatched =
			counters_find_unpatched(&metrics.counters, is_off, &tracer->budget);
		metrics.lacks_value = metrics.lacks_value || !counters_check(&metrics.counters);
	}
	publish(now_ns);
}

static int await_service(void)
{
	int pid = pidfile_read(metrics.pid_file);

	if (!pid)
		print_notice("waiting for %s to name a running process", metrics.pid_file);
	for (; !pid; pid = pidfile_read(metrics.pid_file)) {
		publish(clock_ns(CLOCK_MONOTONIC));
		usleep(LOOK_US);
	}
	return pid;
}

/* A new process has new functions, and counters that begin again. So does a new latent. */
static void start_over(char **words)
{
	usleep(4 * LOOK_US);
	execv("/proc/self/exe", words);
	die("cannot start again: %m");
}

static void check_settings(int operands)
{
	struct record_settings *settings = &metrics.recording;

	if (!!operands + !!settings->pid + !!metrics.pid_file != 1)
		die_usage("metrics takes one of a command, -p PID and --pid-file FILE");
	if (!metrics.output && !metrics.listen)
		die_usage("metrics needs -o FILE or --listen [HOST:]PORT");
	if (metrics.output && (!strcmp(metrics.output, "-") || outfile_is_stream(metrics.output)))
		die_usage("-o needs a file, which is replaced again and again");
	if (metrics.interval_ns < MIN_INTERVAL_NS)
		die_usage("--interval must be at least 10ms");
	if (!metrics.exposition.most_rows || !metrics.counters.by_limit)
		die_usage("--max-histograms and --max-values must be more than 0");
	if (!!metrics.counters.by != values_are_wanted(&settings->selection.values))
		die_usage("--by and one of --value, -A and -R go together, as in: "
		          "--value 'serve=r->method' --by 'r->method'");
	if (metrics.pid_file && settings->duration_ns != NO_DURATION)
		die_usage("--duration goes with -p; a pid file is followed for good");
	settings_settle(settings, !operands);
	/* Folded calls have no values. */
	settings->min_ns = metrics.counters.by ? 0 : FOLD_NS;
}

static int watch(char **command)
{
	struct record_settings *settings = &metrics.recording;
	struct trace_watcher watcher = counters_watcher(&metrics.counters);
	struct record_viewer viewer = { .round = after_round };
	int status;

	settings_check_expressions(settings, command[0]);
	metrics.counters.trace = trace_live_begin(&watcher, &viewer.sink, &viewer.counter);
	settings->viewer = &viewer;
	status = settings->pid ? record_process(settings) : record_command(settings, command);
	settings->viewer = NULL;
	metrics.exposition.up = false;
	if (!write_file() || metrics.lacks_value || !counters_check(&metrics.counters))
		status = status ?: EXIT_FAILURE;
	trace_close(metrics.counters.trace);
	return status;
}

static int run(int argc, char **argv)
{
	char **words = xcalloc((size_t)argc + 3, sizeof(*words));
	struct record_settings *settings = &metrics.recording;
	int operands, status;

	words[0] = "latent";
	words[1] = "metrics";
	memcpy(words + 2, argv, (size_t)argc * sizeof(*words));
	bounds_set_usual(&metrics.counters.bounds);
	operands = command_parse(&cmd_metrics, &metrics, argc, argv);
	check_settings(operands);
	if (metrics.listen)
		endpoint_open(&metrics.endpoint, metrics.listen);
	if (!write_file())
		exit(EXIT_FAILURE);
	if (metrics.pid_file)
		settings->pid = *array_push(&settings->pids, await_service());
	status = watch(operands ? argv : (char *[]){ NULL });
	endpoint_close(&metrics.endpoint);
	if (metrics.pid_file && !record_was_interrupted() &&
	    (!status || pidfile_read(metrics.pid_file) != settings->pid))
		start_over(words);
	counters_free(&metrics.counters);
	selection_free(&settings->selection);
	array_free(&settings->pids);
	free(words);
	return status;
}

const struct command cmd_metrics = {
	.name = "metrics",
	.section = COMMAND_RECORD,
	.summary = "publish histograms of calls for Prometheus",
	.usage = "[OPTION...] -p PID\n[OPTION...] --pid-file FILE\n[OPTION...] [--] COMMAND...",
	.description =
		"Publishes the histogram latent_call_duration_seconds and the counter latent_calls_total, with the label "
		"`function`, in Prometheus's text format. Give -o, --listen or both.\n"
		"The program keeps the histograms itself, so no trace is written. A call counts when it ends.",
	.groups =
		(const struct option_group[]){
			{ "Options", general, 0 },
			{ "What to publish", choosing, 0 },
			{ "A value as a label", values, 0 },
			{ 0 },
		},
	.examples =
		(const struct command_example[]){
			{ "latent metrics -p 1234 -P 'handle_*' --listen 9464",
	                  "serve some functions' latencies" },
			{ "latent metrics --pid-file /run/app.pid -o /var/lib/prometheus/node-exporter/app.prom",
	                  "follow a service through restarts, for node_exporter" },
			{ 0 },
		},
	.stop_at_operand = true,
	.run = run,
};
