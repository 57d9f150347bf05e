/*
 * latent replay: the calls, indented, as they happened.
 *
 * A call's first line is held back until the next thing on its stack shows whether it has callees,
 * since a call without any takes a single line.
 */
#include <inttypes.h>

#include "cli/analysis/reader.h"
#include "cli/base/command.h"
#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/base/value_text.h"

#define DURATION_WIDTH 10
#define TID_WIDTH 7
#define START_WIDTH 15
/* Indentation starts over at this depth, or a deep recursion would take quadratic room. */
#define LEVELS 64

struct replay_settings {
	const char *output;
	bool start, source, handles, no_values;
	struct trace_filter filter;
};

/* Where and when a line belongs. */
struct line_origin {
	const struct trace_thread *thread;
	const struct trace_stack *stack;
	uint64_t ns;
	uint32_t depth;
};

struct held_call {
	bool held;
	struct trace_call call; /* its arguments are gone */
	char *arguments;
	const struct trace_thread *thread;
};

struct thread_state {
	bool introduced;
	uint64_t shown_stack; /* the number of the stack of its latest line */
	uint32_t busy_slot;   /* the slot of the stack of its latest event */
};

struct name {
	char *text;
	size_t width;
};

struct replay {
	struct replay_settings settings;
	struct trace *trace;
	struct out *out;
	bool headed;
	uint64_t folded; /* calls */
	ARRAY(struct held_call) stacks;
	ARRAY(struct thread_state) threads;
	ARRAY(struct name) names;
	/* The line being printed. */
	size_t column;
	bool in_comment;
};

static void print_heading(struct replay *replay)
{
	out_style(replay->out, STYLE_BOLD);
	out_printf(replay->out, "#%*s ", DURATION_WIDTH - 1, "DURATION");
	if (replay->settings.start)
		out_printf(replay->out, "%*s ", START_WIDTH, "TIME");
	out_printf(replay->out, " %*s  FUNCTION", TID_WIDTH, "TID");
	out_style(replay->out, STYLE_PLAIN);
	out_char(replay->out, '\n');
	replay->headed = true;
}

static void print_duration(struct out *out, uint64_t ns)
{
	struct unit_text duration = format_time(ns);
	size_t length = strlen(duration.text);

	out_spaces(out, DURATION_WIDTH - min(length, (size_t)DURATION_WIDTH));
	if (ns >= NSEC_PER_MSEC)
		out_style(out, ns >= NSEC_PER_SEC ? STYLE_RED : STYLE_YELLOW);
	out_bytes(out, duration.text, length);
	if (ns >= NSEC_PER_MSEC)
		out_style(out, STYLE_PLAIN);
}

static void print_columns(struct replay *replay, struct line_origin place, const uint64_t *duration)
{
	uint64_t since = place.ns - min(place.ns, replay->trace->first_ns);
	size_t padding = TID_WIDTH - 1, indent = 2 * (size_t)(place.depth % LEVELS);
	struct out *out = replay->out;

	if (duration)
		print_duration(out, *duration);
	else
		out_spaces(out, DURATION_WIDTH);
	if (replay->settings.start)
		out_printf(out, " %4" PRIu64 ".%09" PRIu64 "s", (uint64_t)(since / NSEC_PER_SEC),
		           (uint64_t)(since % NSEC_PER_SEC));
	for (uint32_t rest = place.thread->tid; rest >= 10 && padding; rest /= 10)
		padding--;
	out_string(out, " [");
	out_spaces(out, padding);
	out_u64(out, place.thread->tid);
	out_string(out, "] ");
	replay->column = DURATION_WIDTH + TID_WIDTH + indent + strlen(" [] ") +
	                 (replay->settings.start ? START_WIDTH + 1 : 0);
	if (place.depth >= LEVELS) {
		out_printf(out, "+%" PRIu32 " ", place.depth - place.depth % LEVELS);
		replay->column += strlen("+1000 ");
	}
	out_spaces(out, indent);
}

/* Starts the next item of the line's comment. */
static struct out *comment(struct replay *replay)
{
	if (!replay->in_comment)
		out_style(replay->out, STYLE_DIM);
	out_string(replay->out, replay->in_comment ? ", " : " /* ");
	replay->in_comment = true;
	return replay->out;
}

/* Starts a line that is nothing but a comment. */
static struct out *remark(struct replay *replay, enum style style)
{
	out_style(replay->out, style);
	out_string(replay->out, "/* ");
	replay->in_comment = true;
	return replay->out;
}

static void end_line(struct replay *replay)
{
	if (replay->in_comment) {
		out_string(replay->out, " */");
		out_style(replay->out, STYLE_PLAIN);
	}
	out_char(replay->out, '\n');
	replay->in_comment = false;
}

static void introduce_thread(struct replay *replay, struct line_origin place)
{
	const struct trace_thread *thread = place.thread;
	struct out *out = replay->out;

	print_columns(replay, place, NULL);
	out_string(remark(replay, STYLE_DIM), "thread ");
	if (*thread->name) {
		out_text(out, thread->name);
		out_char(out, ' ');
	}
	out_printf(out, "of process %" PRIu32 "%s", thread->process->pid,
	           *thread->process->name ? " " : "");
	out_text(out, thread->process->name);
	end_line(replay);
}

static void introduce_stack(struct replay *replay, struct line_origin place)
{
	print_columns(replay, place, NULL);
	if (place.stack->kind == TRACE_STACK_THREAD)
		out_string(remark(replay, STYLE_CYAN), "on the thread's own stack");
	else
		out_printf(remark(replay, STYLE_CYAN), "on %s stack %" PRIu64,
		           place.stack->kind == TRACE_STACK_SIGNAL ? "signal" : "coroutine",
		           place.stack->number);
	end_line(replay);
}

/* Says first which thread or stack this is, if that is news. */
static void begin_line(struct replay *replay, struct line_origin place, const uint64_t *duration)
{
	struct thread_state *thread = array_at(&replay->threads, place.thread->index);
	struct line_origin margin = { place.thread, place.stack, place.ns, 0 };

	if (!replay->headed)
		print_heading(replay);
	if (!thread->introduced && replay->trace->threads.count > 1)
		introduce_thread(replay, margin);
	thread->introduced = true;
	if (place.stack && place.stack->number != thread->shown_stack) {
		if (thread->shown_stack || place.stack->kind != TRACE_STACK_THREAD)
			introduce_stack(replay, margin);
		thread->shown_stack = place.stack->number;
	}
	print_columns(replay, place, duration);
}

static void print_name(struct replay *replay, const struct trace_function *function)
{
	struct name *name = array_at(&replay->names, function->index);
	size_t used = replay->column + strlen("} /*  */");

	if (!name->text) {
		name->text = text_printable(function->name);
		name->width = text_width(name->text);
	}
	if (replay->out->width && used + name->width > replay->out->width)
		out_name(replay->out, name->text, used);
	else
		out_string(replay->out, name->text);
}

static void print_signature(struct replay *replay, const struct trace_call *call,
                            const char *arguments)
{
	print_name(replay, call->function);
	out_char(replay->out, '(');
	if (arguments)
		out_string(replay->out, arguments);
	out_char(replay->out, ')');
}

static void print_result(struct replay *replay, const struct trace_call *call)
{
	char *text;

	if (!call->result || !call->result->count)
		return;
	text = trace_values_text(call->result);
	out_printf(replay->out, " = %s", text);
	free(text);
}

static void comment_source(struct replay *replay, const char *word, const char *file, uint32_t line)
{
	if (!*file)
		return;
	out_string(comment(replay), word);
	out_text(replay->out, file);
	if (line)
		out_printf(replay->out, ":%" PRIu32, line);
}

static void comment_beginning(struct replay *replay, const struct trace_call *call)
{
	if (trace_call_began_earlier(call))
		out_string(comment(replay), "began earlier");
	if (call->flags & TRACE_CALL_TAIL)
		out_string(comment(replay), "tail call");
	if (call->flags & TRACE_CALL_UNTIMED)
		out_string(comment(replay), "untimed");
	if (replay->settings.source) {
		comment_source(replay, "at ", call->function->file, call->function->line);
		comment_source(replay, "from ", call->edge->file, call->edge->line);
	}
	if (replay->settings.handles && !(call->flags & TRACE_CALL_UNTIMED)) {
		struct trace_handle handle = trace_call_handle(replay->trace, call);

		handle.start_ns -= call->earlier_ns;
		out_printf(comment(replay), "--call %s", trace_handle_text(handle).text);
	}
}

static void comment_ending(struct replay *replay, const struct trace_call *call)
{
	const char *ending = call_ending(call);

	if (ending)
		out_string(comment(replay), ending);
	if (call->off_cpu_ns)
		out_printf(comment(replay), "%s off the CPU", format_time(call->off_cpu_ns).text);
}

static void begin_held_line(struct replay *replay, struct held_call *held, const uint64_t *duration)
{
	const struct trace_call *call = &held->call;

	begin_line(replay,
	           (struct line_origin){ held->thread, call->stack, call->start_ns, call->depth },
	           duration);
	print_signature(replay, call, held->arguments);
	free(held->arguments);
	held->held = false;
}

static void open_held(struct replay *replay, uint32_t slot)
{
	struct held_call *held = array_at(&replay->stacks, slot);

	if (!held->held)
		return;
	begin_held_line(replay, held, NULL);
	out_string(replay->out, " {");
	comment_beginning(replay, &held->call);
	end_line(replay);
}

/* A call in which its thread went to another stack must open before the lines of that stack. */
static struct held_call *run_on(struct replay *replay, const struct trace_stack *stack)
{
	uint32_t *busy = &array_at(&replay->threads, stack->thread->index)->busy_slot;
	uint32_t before = *busy;

	*busy = stack->slot;
	if (before != stack->slot && array_at(&replay->stacks, before)->thread == stack->thread)
		open_held(replay, before);
	return array_at(&replay->stacks, stack->slot);
}

static struct held_call *hold(struct replay *replay, const struct trace_call *call)
{
	struct held_call *held = run_on(replay, call->stack);

	open_held(replay, call->stack->slot);
	held->held = true;
	held->call = *call;
	held->thread = call->thread;
	held->arguments = call->arguments ? trace_values_text(call->arguments) : NULL;
	return held;
}

static void comment_exit_values(struct replay *replay, const struct trace_call *call)
{
	char *text = call->result ? trace_exit_values_text(call->arguments) : NULL;

	if (text && *text)
		out_string(comment(replay), text);
	free(text);
}

static void on_enter(void *context, struct trace_call *call)
{
	hold(context, call);
}

static void on_untimed(void *context, struct trace_call *call)
{
	struct replay *replay = context;

	begin_held_line(replay, hold(replay, call), NULL);
	out_char(replay->out, ';');
	comment_beginning(replay, call);
	end_line(replay);
}

static void on_leave(void *context, struct trace_call *call)
{
	struct replay *replay = context;
	struct held_call *held = run_on(replay, call->stack);
	struct line_origin place = { call->stack->thread, call->stack, call->end_ns, call->depth };
	uint64_t duration = trace_call_ns(call);

	if (held->thread != place.thread)
		open_held(replay, call->stack->slot);
	if (held->held) {
		if (call->result && call->arguments) {
			free(held->arguments);
			held->arguments = trace_values_text(call->arguments);
		}
		begin_held_line(replay, held, &duration);
		print_result(replay, call);
		out_char(replay->out, ';');
		comment_beginning(replay, call);
	} else {
		begin_line(replay, place, &duration);
		out_char(replay->out, '}');
		print_result(replay, call);
		if (call->result && call->result->count)
			out_char(replay->out, ';');
		comment(replay);
		print_name(replay, call->function);
		comment_exit_values(replay, call);
	}
	comment_ending(replay, call);
	end_line(replay);
}

static void print_tracepoint(struct replay *replay, const struct trace_event *event)
{
	char *values = event->values ? trace_values_text(event->values) : NULL;
	struct out *out = remark(replay, STYLE_GREEN);

	out_text(out, event->tracepoint->provider);
	out_char(out, ':');
	out_text(out, event->tracepoint->name);
	out_printf(out, "(%s)", values ?: "");
	free(values);
}

static void on_event(void *context, const struct trace_event *event)
{
	struct replay *replay = context;
	struct line_origin place = { event->thread, event->stack, event->ns,
		                     event->call ? event->call->depth + 1 : 0 };
	uint64_t duration = event->end_ns - event->ns;

	if (event->kind == TRACE_EVENT_OFF_CPU && duration < replay->settings.filter.min_ns)
		return;
	if (event->stack) {
		run_on(replay, event->stack);
		open_held(replay, event->stack->slot);
	}
	begin_line(replay, place, event->kind == TRACE_EVENT_OFF_CPU ? &duration : NULL);
	switch (event->kind) {
	case TRACE_EVENT_TRACEPOINT:
		print_tracepoint(replay, event);
		break;
	case TRACE_EVENT_MARK:
		out_string(remark(replay, STYLE_GREEN), "mark: ");
		out_text(replay->out, event->text);
		break;
	case TRACE_EVENT_LOST:
		out_printf(remark(replay, STYLE_RED), "%s event%s lost",
		           format_count(event->count).text, event->count == 1 ? "" : "s");
		break;
	case TRACE_EVENT_OFF_CPU:
		out_printf(remark(replay, STYLE_CYAN), "off the CPU: %s",
		           event->preempted ? "preempted" : "waiting");
		break;
	}
	end_line(replay);
}

extern const struct command cmd_replay;

static void on_group(void *context, const struct trace_group *group)
{
	((struct replay *)context)->folded += group->calls;
}

static int run(int argc, char **argv)
{
	struct replay replay = { 0 };
	struct trace_visitor visitor = {
		.context = &replay,
		.enter = on_enter,
		.leave = on_leave,
		.untimed = on_untimed,
		.event = on_event,
		.group = on_group,
	};
	int failed;

	argc = command_parse(&cmd_replay, &replay.settings, argc, argv);
	visitor.values = !replay.settings.no_values;
	replay.trace = reader_open_joined(argc, argv, &replay.settings.filter);
	replay.out = reader_output(argv, replay.settings.output);
	failed = trace_read(replay.trace, &replay.settings.filter, &visitor);
	if (replay.folded)
		print_notice(
			"%s short calls were recorded only as counts; `latent report` has them",
			format_count(replay.folded).text);
	array_for_each(name, &replay.names)
		free(name->text);
	array_free(&replay.names);
	array_free(&replay.stacks);
	array_free(&replay.threads);
	return reader_finish(replay.trace, replay.out, failed);
}

static const struct option_spec options[] = {
	READER_OUTPUT_OPTION(struct replay_settings),
	{ 0, "timestamps", NULL, "show each line's time since the trace began",
	  OPTION_FLAG(struct replay_settings, start) },
	{ 0, "source", NULL, "show where each function is and where it was called from",
	  OPTION_FLAG(struct replay_settings, source) },
	{ 0, "handles", NULL, "show the --call option that selects each call",
	  OPTION_FLAG(struct replay_settings, handles) },
	{ 0, "no-values", NULL, "leave out arguments and return values",
	  OPTION_FLAG(struct replay_settings, no_values) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	TRACE_FILTER_GROUP(struct replay_settings, filter),
	{ 0 },
};

static const struct command_example examples[] = {
	{ "latent replay -t 1ms", "only the calls that took a millisecond or more" },
	{ "latent replay -F parse -D 3 --source", "parse and two levels of callees, with lines" },
	{ 0 },
};

const struct command cmd_replay = {
	.name = "replay",
	.section = COMMAND_READ,
	.summary = "print the calls, indented, with their durations",
	.usage = "[OPTION...] [FILE...]",
	.description =
		"Prints the calls of a trace (default: trace.latent) with their durations, arguments and return values, and the tracepoints, marks and waits among them.\n"
		"Each thread's lines are in order. Threads take turns in runs of lines, which are not in order of time.",
	.groups = groups,
	.examples = examples,
	.run = run,
};
