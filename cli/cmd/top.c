#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/attach/remote.h"
#include "cli/base/command.h"
#include "cli/base/procfs.h"
#include "cli/base/terminal.h"
#include "cli/base/text.h"
#include "cli/session/attach.h"
#include "cli/session/launch.h"
#include "cli/views/top/display.h"

/* A call that is shorter has hardly waited, so its self time is time on the CPU. */
#define FOLD_NS (10 * NSEC_PER_USEC)
#define KEYS_NS (20 * NSEC_PER_MSEC)
#define MIN_INTERVAL_NS (10 * NSEC_PER_MSEC)

extern const struct command cmd_top;

static struct top {
	struct record_settings recording;
	uint64_t interval_ns, rows;
	const char *filter;
	struct board board;
	struct display display;
	bool interactive, quitting;
	FILE *in, *out; /* the recording lets go of the standard ones */
	uint64_t turned_ns, keys_ns;
} top = {
	.recording = { .output = "the table",
	               .min_ns = FOLD_NS,
	               .group_ns = USUAL_GROUP_NS,
	               .clock = CLOCK_CHOICE_BEST,
	               .duration_ns = NO_DURATION,
	               .off_cpu = true,
	               .on_full = ON_FULL_USUAL,
	               .max_overhead = OVERHEAD_NOT_GIVEN },
	.interval_ns = NSEC_PER_SEC,
	.rows = 20,
	.filter = "",
};

#define SETTING(kind, ...) OPTION_##kind(struct top, __VA_ARGS__)

static const struct option_spec options[] = {
	{ 'p', "pid", "PID,...", "watch these running processes",
	  SETTING(CUSTOM, recording.pids, option_add_pids) },
	{ 0, "tree", NULL, "with -p: also their descendants, present and future",
	  SETTING(FLAG, recording.tree) },
	{ 0, "force", NULL, "with -p: attach although latent cannot show that it is safe",
	  SETTING(FLAG, recording.force) },
	{ 0, "duration", "TIME", "with -p: detach after this long",
	  SETTING(TIME, recording.duration_ns) },
	{ 'i', "interval", "TIME", "how often to show new figures (default: 1s)",
	  SETTING(TIME, interval_ns) },
	{ 's', "sort", "KEY", "what to sort by (default: self)",
	  SETTING(CHOICE, board.order, board_order_words) },
	{ 0, "match", "TEXT", "show only the names that hold this text or match it as a PATTERN",
	  SETTING(STRING, filter) },
	{ 'n', "rows", "N", "rows in a table of plain lines (default: 20)", SETTING(COUNT, rows) },
	{ 'P', "patch", "PATTERN", "patch only these functions",
	  SETTING(PATTERNS, recording.selection.patch.patterns) },
	{ 'U', "unpatch", "PATTERN", "leave these functions alone",
	  SETTING(PATTERNS, recording.selection.unpatch.patterns) },
	{ 0, "libcalls", NULL, "also show calls into libraries that have no sites",
	  SETTING(FLAG, recording.libcalls) },
	{ 0, "max-overhead", "PERCENT",
	  "time fewer functions, to add about this much CPU time (default: off; with -p, 5)",
	  SETTING(PERCENT, recording.max_overhead) },
	{ 0 },
};

/* As Ctrl-C, which ends a command and detaches from a process. */
static void quit(void)
{
	if (!top.quitting)
		kill(getpid(), SIGTERM);
	top.quitting = true;
}

static bool print_table(const struct period *period)
{
	board_lines lines =
		board_table(&top.board, period, (size_t)top.rows, terminal_width(fileno(top.out)));

	array_for_each(line, &lines)
		fprintf(top.out, "%s\n", *line);
	board_lines_free(&lines);
	return fputc('\n', top.out) != EOF && !fflush(top.out);
}

static void turn(uint64_t now_ns)
{
	board_turn(&top.board, now_ns - top.turned_ns);
	top.turned_ns = now_ns;
}

static void close_display(void)
{
	display_close(&top.display);
}

static void after_round(struct tracer *tracer)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	bool due = now - top.turned_ns >= top.interval_ns;

	if (top.interactive && !top.display.terminal && !top.quitting) {
		display_open(&top.display, top.in, top.out);
		display_draw(&top.display, &top.board);
	}
	if (top.display.terminal && now - top.keys_ns > KEYS_NS) {
		top.keys_ns = now;
		if (!display_take_keys(&top.display, &top.board)) {
			close_display();
			quit();
		}
	}
	if (!due)
		return;
	trace_writer_flush(tracer->sink.pipeline.writer); /* for the count of lost events */
	turn(now);
	if (top.display.terminal)
		display_draw(&top.display, &top.board);
	else if (!top.quitting && !print_table(&top.board.last))
		quit();
}

/* The table has the terminal to itself. */
static void before_command(void)
{
	int null = top.interactive ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;

	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(null, fd);
}

static void at_start(void)
{
	top.turned_ns = clock_ns(CLOCK_MONOTONIC);
}

static void at_end(void)
{
	close_display();
	top.quitting = true;
}

static FILE *keep_stream(int fd, const char *mode)
{
	FILE *stream = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 3), mode);

	if (!stream)
		die("cannot use standard %s: %m", fd ? "output" : "input");
	return stream;
}

static void check_settings(int operands)
{
	if (!operands == !top.recording.pid)
		die_usage("top takes either a command or -p PID, as in: latent top ./prog");
	settings_settle(&top.recording, !operands);
	if (top.interval_ns < MIN_INTERVAL_NS)
		die_usage("--interval must be at least 10ms");
	if (strlen(top.filter) >= sizeof(top.board.filter))
		die_usage("--match takes at most %zu bytes", sizeof(top.board.filter) - 1);
}

static int run(int argc, char **argv)
{
	struct record_settings *settings = &top.recording;
	struct trace_watcher watcher = board_watcher(&top.board);
	struct record_viewer viewer = { .start = at_start,
		                        .before_command = before_command,
		                        .round = after_round,
		                        .end = at_end };
	int status;

	check_settings(command_parse(&cmd_top, &top, argc, argv));
	memcpy(top.board.filter, top.filter, strlen(top.filter));
	top.interactive = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && display_fits();
	top.in = top.interactive ? keep_stream(STDIN_FILENO, "r") : NULL;
	top.out = keep_stream(STDOUT_FILENO, "w");
	top.board.trace = trace_live_begin(&watcher, &viewer.sink, &viewer.counter);
	settings->viewer = &viewer;
	settings->command = settings->pid ? proc_command(settings->pid) : shell_line(argv);
	top.display.title = settings->command ?: "";
	atexit(close_display);

	status = settings->pid ? record_process(settings) : record_command(settings, argv);
	turn(clock_ns(CLOCK_MONOTONIC));
	if (top.board.whole.functions.count && !print_table(&top.board.whole) && errno != EPIPE)
		die("cannot write the table: %m");
	trace_close(top.board.trace);
	board_free(&top.board);
	selection_free(&settings->selection);
	free(settings->command);
	return status;
}

const struct command cmd_top = {
	.name = "top",
	.section = COMMAND_RECORD,
	.summary = "show the busiest functions, live",
	.usage = "[OPTION...] [--] COMMAND...\n[OPTION...] -p PID [--duration TIME]",
	.description =
		"Shows each function's calls per second, self time on the CPU and 99th percentile, and at the end the same "
		"for the whole run. A call counts when it ends. Nothing is written to disk.\n"
		"On a terminal, s, c, p and n sort, / filters, a shows the whole run, and q ends the command or "
		"detaches; the command is kept off the terminal. Anywhere else, tables are printed as plain lines.",
	.groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
	.examples =
		(const struct command_example[]){
			{ "latent top -p 1234", "watch a running process" },
			{ "latent top -s p99 --match parse ./prog >top.log",
	                  "log the slowest parsers" },
			{ 0 },
		},
	.stop_at_operand = true,
	.run = run,
};
