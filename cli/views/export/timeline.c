#include "cli/views/export/timeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/analysis/reader.h"
#include "cli/base/units.h"
#include "cli/base/value_text.h"
#include "heap/map.h"

/* Perfetto counts a track's depth in one byte. */
#define DEEPEST 250
#define DURATION_CLASSES 65

struct thread_tracks {
	struct timeline_track own, off_cpu;
	bool taken; /* a stack is using the own track */
};

struct timeline {
	const struct trace *trace;
	const struct timeline_format *format;
	void *context;
	uint64_t min_ns; /* of a wait */
	uint64_t ids;
	ARRAY(uint64_t) processes;
	ARRAY(struct thread_tracks) threads;
	ARRAY(struct timeline_track) stacks; /* by slot */
	/* The next point's values, and the texts made for them. */
	ARRAY(struct trace_value) values;
	ARRAY(char *) texts;
	/* Of the group that is being read: a value for each function, with its calls. */
	struct trace_map folded;
	/* For the warnings. */
	uint64_t slices;
	uint64_t durations[DURATION_CLASSES]; /* calls by the bits in their duration */
	uint32_t depth;
};

static uint64_t process_id(struct timeline *timeline, const struct trace_process *process)
{
	uint64_t *id = array_at(&timeline->processes, process->index);

	if (!*id) {
		*id = ++timeline->ids;
		timeline->format->process(timeline->context, *id, process);
	}
	return *id;
}

static struct timeline_track add_track(struct timeline *timeline, const struct trace_thread *thread,
                                       uint64_t parent, const char *name)
{
	struct timeline_track track = { ++timeline->ids, parent, thread, !name };

	timeline->format->track(timeline->context, &track, name ?: thread->name);
	return track;
}

static struct thread_tracks *tracks_of(struct timeline *timeline, const struct trace_thread *thread)
{
	struct thread_tracks *tracks = array_at(&timeline->threads, thread->index);

	if (!tracks->own.id)
		tracks->own =
			add_track(timeline, thread, process_id(timeline, thread->process), NULL);
	return tracks;
}

static void on_stack_begin(void *context, struct trace_stack *stack)
{
	static const char *const kinds[] = {
		[TRACE_STACK_THREAD] = "stack",
		[TRACE_STACK_COROUTINE] = "coroutine",
		[TRACE_STACK_SIGNAL] = "signal stack",
	};
	struct timeline *timeline = context;
	struct thread_tracks *tracks = tracks_of(timeline, stack->thread);
	struct timeline_track *track = array_at(&timeline->stacks, stack->slot);
	bool roams = stack->kind == TRACE_STACK_COROUTINE;
	char name[48];

	if (stack->kind == TRACE_STACK_THREAD && !tracks->taken) {
		tracks->taken = true;
		*track = tracks->own;
		return;
	}
	snprintf(name, sizeof(name), "%s %" PRIu64,
	         kinds[stack->kind < ARRAY_SIZE(kinds) ? stack->kind : 0], stack->number);
	*track = add_track(timeline, stack->thread, roams ? tracks->own.parent : tracks->own.id,
	                   name);
}

static void on_stack_end(void *context, struct trace_stack *stack)
{
	struct timeline *timeline = context;
	const struct timeline_track *track = &timeline->stacks.items[stack->slot];

	if (track->own)
		tracks_of(timeline, track->thread)->taken = false;
}

/* Keeps allocated @text until the next point has been written. */
static const char *keep(struct timeline *timeline, char *text)
{
	return *array_push(&timeline->texts, text);
}

static void add_text(struct timeline *timeline, const char *name, const char *text)
{
	array_push(&timeline->values,
	           (struct trace_value){ .name = name, .type = TRACE_TYPE_STRING, .text = text });
}

/* Viewers know numbers, booleans, pointers and strings. All else goes as replay would print it. */
static void add_value(struct timeline *timeline, const char *name, const struct trace_value *value)
{
	switch (value->unreadable ? TRACE_TYPE_OPAQUE : value->type) {
	case TRACE_TYPE_UNSIGNED:
	case TRACE_TYPE_SIGNED:
	case TRACE_TYPE_FLOAT:
	case TRACE_TYPE_POINTER:
	case TRACE_TYPE_BOOL:
		array_push(&timeline->values, *value)->name = name;
		break;
	default:
		if (!value->text || strlen(value->text) < value->length)
			add_text(timeline, name, keep(timeline, trace_value_text(value)));
		else if (value->cut)
			add_text(timeline, name, keep(timeline, xasprintf("%s...", value->text)));
		else
			add_text(timeline, name, value->text);
	}
}

/* Its key, with a word if it may have changed since the entry. Allocated. */
static char *value_label(const struct trace_value *value, bool result)
{
	char *key = trace_value_key(value, result);
	char *label = xasprintf("%s%s", key, value->late ? " (at exit)" : "");

	free(key);
	return label;
}

static void add_values(struct timeline *timeline, const struct trace_values *values, bool result,
                       bool at_exit)
{
	for (size_t i = 0; values && i < values->count; i++)
		if (values->items[i].at_exit == at_exit)
			add_value(timeline, keep(timeline, value_label(&values->items[i], result)),
			          &values->items[i]);
}

static void emit(struct timeline *timeline, struct timeline_point *point, uint64_t ns)
{
	point->ns = ns - min(ns, timeline->trace->first_ns);
	point->values = timeline->values.items;
	point->count = timeline->values.count;
	timeline->format->point(timeline->context, point);
	timeline->slices += point->phase != TIMELINE_END;
	timeline->values.count = 0;
	while (timeline->texts.count)
		free(timeline->texts.items[--timeline->texts.count]);
}

static void on_enter(void *context, struct trace_call *call)
{
	struct timeline *timeline = context;
	bool untimed = call->flags & TRACE_CALL_UNTIMED;
	struct timeline_point point = {
		.phase = untimed ? TIMELINE_INSTANT : TIMELINE_BEGIN,
		.track = &timeline->stacks.items[call->stack->slot],
		.function = call->function,
		.name = call->function->name,
		.category = untimed ? "untimed" : NULL,
	};

	if (call->flags & TRACE_CALL_FOLDED)
		return;
	add_values(timeline, call->arguments, false, false);
	/* The space keeps these names apart from any argument's. */
	if (trace_call_began_earlier(call))
		add_text(timeline, "call start", "began earlier");
	timeline->depth = max(timeline->depth, call->depth + 1);
	emit(timeline, &point, call->start_ns);
}

/* Viewers take values by name, so namesakes are added up. */
static void count_folded(struct timeline *timeline, const struct trace_call *call)
{
	uintptr_t number = trace_map_get(&timeline->folded, call->function->index);

	for (size_t i = 0; !number && i < timeline->values.count; i++)
		if (!strcmp(timeline->values.items[i].name, call->function->name))
			number = i + 1;
	if (!number) {
		array_push(&timeline->values, (struct trace_value){ .name = call->function->name });
		number = timeline->values.count;
	}
	trace_map_put(&timeline->folded, call->function->index, number);
	timeline->values.items[number - 1].u += call->fold->calls;
}

/* One mark stands for the group, since the time between its calls is their caller's. */
static void on_group(void *context, const struct trace_group *group)
{
	struct timeline *timeline = context;
	struct timeline_point point = {
		.phase = TIMELINE_INSTANT,
		.track = &timeline->stacks.items[group->stack->slot],
		.name = "short calls",
		.category = "folded",
	};

	emit(timeline, &point, group->end_ns);
	trace_map_free(&timeline->folded);
}

static void on_leave(void *context, struct trace_call *call)
{
	struct timeline *timeline = context;
	const char *ending = call_ending(call);
	uint64_t ns = trace_call_ns(call);
	struct timeline_point point = {
		.phase = TIMELINE_END,
		.track = &timeline->stacks.items[call->stack->slot],
	};

	if (call->flags & TRACE_CALL_FOLDED) {
		count_folded(timeline, call);
		return;
	}
	add_values(timeline, call->arguments, false, true);
	add_values(timeline, call->result, true, false);
	if (ending)
		add_text(timeline, "call end", ending);
	timeline->durations[ns ? 64 - __builtin_clzll(ns) : 0]++;
	emit(timeline, &point, call->end_ns);
}

static void emit_off_cpu(struct timeline *timeline, const struct trace_event *event)
{
	struct thread_tracks *tracks = tracks_of(timeline, event->thread);
	struct timeline_point end = { .phase = TIMELINE_END, .track = &tracks->off_cpu };
	struct timeline_point begin = {
		.phase = TIMELINE_BEGIN,
		.track = &tracks->off_cpu,
		.name = event->preempted ? "preempted" : "waiting",
		.category = "off-cpu",
	};

	if (!tracks->off_cpu.id)
		tracks->off_cpu = add_track(
			timeline, event->thread, tracks->own.id,
			keep(timeline, xasprintf("off CPU %" PRIu32, event->thread->tid)));
	emit(timeline, &begin, event->ns);
	emit(timeline, &end, event->end_ns);
}

static void on_event(void *context, const struct trace_event *event)
{
	struct timeline *timeline = context;
	struct timeline_point point = { .phase = TIMELINE_INSTANT };

	switch (event->kind) {
	case TRACE_EVENT_OFF_CPU:
		if (event->end_ns - event->ns >= timeline->min_ns)
			emit_off_cpu(timeline, event);
		return;
	case TRACE_EVENT_TRACEPOINT:
		point.category = "tracepoint";
		point.name = keep(timeline, xasprintf("%s:%s", event->tracepoint->provider,
		                                      event->tracepoint->name));
		add_values(timeline, event->values, false, false);
		break;
	case TRACE_EVENT_MARK:
		point.category = "mark";
		point.name = event->text;
		break;
	case TRACE_EVENT_LOST:
		point.category = "lost";
		point.name = "lost events";
		array_push(&timeline->values,
		           (struct trace_value){ .name = "count", .u = event->count });
		break;
	}
	point.track = event->stack ? &timeline->stacks.items[event->stack->slot]
	                           : &tracks_of(timeline, event->thread)->own;
	emit(timeline, &point, event->ns);
}

/* The least round duration that no more than @most calls are known to reach. */
static uint64_t fitting_duration(const struct timeline *timeline, uint64_t most)
{
	unsigned int bits = DURATION_CLASSES - 2;
	uint64_t ns = 1;

	for (uint64_t calls = 0; bits && (calls += timeline->durations[bits]) <= most;)
		bits--;
	for (int step = 0; ns < 1ULL << bits; step++)
		ns = step % 3 == 1 ? ns / 2 * 5 : ns * 2;
	return ns;
}

static void warn_of_limits(const struct timeline *timeline)
{
	uint64_t most = timeline->format->most_slices, time = fitting_duration(timeline, most);

	if (timeline->slices > most)
		print_warning(
			"the export has %s slices, and a viewer may not open more than %s\n"
			"Export with -t %s to leave out the short calls, or choose a part with -F or --time-range.",
			format_count(timeline->slices).text, format_count(most).text,
			format_time_option(time).text);
	if (timeline->depth > DEEPEST)
		print_warning("calls nest %s deep, and Perfetto shows about %d levels\n"
		              "Export with -D %d to leave out the deeper ones.",
		              format_count(timeline->depth).text, DEEPEST, DEEPEST);
}

int timeline_write(struct export_job *job, const struct timeline_format *format, void *context)
{
	struct timeline timeline = { .trace = job->trace,
		                     .format = format,
		                     .context = context,
		                     .min_ns = job->filter.min_ns };
	const struct trace_visitor visitor = {
		.context = &timeline,
		.stack_begin = on_stack_begin,
		.stack_end = on_stack_end,
		.enter = on_enter,
		.untimed = on_enter,
		.leave = on_leave,
		.event = on_event,
		.group = on_group,
		.folds = true,
		.values = !job->no_values,
	};
	int failed = trace_read(job->trace, &job->filter, &visitor);

	if (!failed)
		warn_of_limits(&timeline);
	array_free(&timeline.processes);
	array_free(&timeline.threads);
	array_free(&timeline.stacks);
	array_free(&timeline.values);
	array_free(&timeline.texts);
	return failed;
}
