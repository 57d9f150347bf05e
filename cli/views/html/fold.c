/*
 * Turns the stream of calls into boxes, and folds those that were not chosen.
 *
 * A call's length shows only at its end, so a call is written late: when it, or something inside
 * it, turns out to be kept. Its callers are written first. What is not kept joins the fold of the
 * call around it, which becomes one box when something else is written there.
 */
#include "cli/views/html/fold.h"

#include "cli/base/value_text.h"
#include "cli/views/html/boxes.h"
#include "cli/views/html/choice.h"
#include "cli/views/report/contention.h"

/* A run of calls and events that are left out. Empty when zeroed. */
struct fold {
	uint64_t start_ns, end_ns;
	uint64_t busy_ns; /* the part that is not the self time of the call around it */
	uint64_t calls, events;
	uint64_t overhead_ns; /* of busy_ns */
};

/* The inside of an open call, or what lies outside all calls. */
struct interior {
	struct fold fold;
	uint64_t now;         /* the end of the latest thing in it */
	uint64_t children_ns; /* as much of the call's as has been seen */
	bool whole;
};

/* A stack, or a thread's events that lie on no stack. */
struct track {
	const struct trace_thread *thread;
	const struct trace_stack *stack;
	struct lane *lane;
	ARRAY(struct interior) levels; /* by the number of calls around it */
	uint32_t written;              /* how many of the open calls have boxes */
	uint64_t ordinal;
	size_t next_pick;
};

struct folder {
	struct boxes boxes;
	struct choice choice;
	ARRAY(struct track) stackless; /* by thread */
	const struct locks *locks;
	bool values;
};

static struct lane *lane_of(struct folder *folder, struct track *track, uint64_t ns)
{
	if (!track->lane || !track->stack)
		track->lane = boxes_lane(&folder->boxes, track->thread, track->stack, ns);
	return track->lane;
}

static void write_fold(struct folder *folder, struct track *track, uint32_t depth)
{
	struct fold *fold = &track->levels.items[depth].fold;
	uint64_t ns = fold->end_ns - fold->start_ns;
	struct boxes *boxes = &folder->boxes;

	if (!fold->calls && !fold->events)
		return;
	box_open(boxes, lane_of(folder, track, fold->start_ns), BOX_FOLDED, fold->start_ns);
	box_note(boxes, NOTE_CALLS, fold->calls);
	box_note(boxes, NOTE_EVENTS, fold->events);
	box_note(boxes, NOTE_IDLE, ns - min(fold->busy_ns, ns));
	box_close(boxes, track->lane, fold->end_ns, fold->overhead_ns);
	boxes->folded_calls += fold->calls;
	*fold = (struct fold){ 0 };
}

static uint32_t depth_inside(const struct trace_call *call)
{
	return call ? call->depth + 1 : 0;
}

/* Writes all that comes before a new box inside @call, which is NULL for none. */
static void write_up_to(struct folder *folder, struct track *track, const struct trace_call *call)
{
	uint32_t depth = depth_inside(call);

	for (; track->written < depth; track->written++) {
		const struct trace_call *outer = call - (call->depth - track->written);

		write_fold(folder, track, track->written);
		box_open_call(&folder->boxes, lane_of(folder, track, outer->start_ns), outer);
	}
	write_fold(folder, track, depth);
}

/* A long gap ends a fold, so that it shows as the self time that it is. */
static void add_to_fold(struct folder *folder, struct track *track, const struct trace_call *around,
                        struct fold more)
{
	struct fold *fold = &track->levels.items[depth_inside(around)].fold;

	if ((fold->calls || fold->events) && more.start_ns >= fold->end_ns &&
	    more.start_ns - fold->end_ns >= folder->choice.min_ns)
		write_up_to(folder, track, around);
	if (!fold->calls && !fold->events)
		fold->start_ns = more.start_ns;
	fold->end_ns = max(fold->end_ns, more.end_ns);
	fold->busy_ns += more.busy_ns;
	fold->calls += more.calls;
	fold->events += more.events;
	fold->overhead_ns += more.overhead_ns;
}

static bool keeps(const struct folder *folder, const struct interior *level, uint64_t ns)
{
	return level->whole || ns >= folder->choice.min_ns;
}

/* Before something happens in @call at @ns: its stack may have been parked until then. */
static void note_suspension(struct folder *folder, struct track *track,
                            const struct trace_call *call, uint64_t ns)
{
	struct interior *level = &track->levels.items[depth_inside(call)];
	uint64_t parked_ns;

	if (!call || likely(call->children_ns <= level->children_ns) || ns <= level->now)
		return;
	parked_ns = min(call->children_ns - level->children_ns, ns - level->now);
	level->children_ns += parked_ns;
	level->now = ns;
	if (!keeps(folder, level, parked_ns)) {
		add_to_fold(folder, track, call,
		            (struct fold){ ns - parked_ns, ns, parked_ns, .events = 1 });
		return;
	}
	write_up_to(folder, track, call);
	box_open(&folder->boxes, track->lane, BOX_SUSPENDED, ns - parked_ns);
	box_close(&folder->boxes, track->lane, ns, 0);
}

/* Counts a call of the stack. Returns whether it was picked, and sets *@whole if it is to be. */
static bool is_picked(const struct choice *choice, struct track *track, bool *whole)
{
	bool picked = false;

	track->ordinal++;
	for (; track->next_pick < choice->picks.count; track->next_pick++) {
		const struct pick *pick = &choice->picks.items[track->next_pick];

		if (likely(pick->ordinal != track->ordinal) || pick->stack != track->stack->number)
			break;
		picked = true;
		*whole |= pick->whole;
	}
	return picked;
}

static void on_enter(void *context, struct trace_call *call)
{
	struct track *track = call->stack->user;
	struct folder *folder = context;
	bool whole = track->levels.items[call->depth].whole;
	bool picked = is_picked(&folder->choice, track, &whole);

	note_suspension(folder, track, trace_caller(call), call->start_ns);
	*array_at(&track->levels, call->depth + 1) =
		(struct interior){ .now = call->start_ns, .whole = whole };
	if (picked || whole)
		write_up_to(folder, track, call);
}

static void on_leave(void *context, struct trace_call *call)
{
	struct track *track = call->stack->user;
	struct interior *outside = &track->levels.items[call->depth], *inside = outside + 1;
	uint64_t ns = trace_call_ns(call);
	struct folder *folder = context;

	note_suspension(folder, track, call, call->end_ns);
	outside->children_ns += ns;
	outside->now = call->end_ns;
	if (track->written > call->depth || ns >= folder->choice.min_ns) {
		write_up_to(folder, track, call);
		box_close_call(&folder->boxes, track->lane, call);
		track->written--;
		return;
	}
	add_to_fold(folder, track, trace_caller(call),
	            (struct fold){ call->start_ns, call->end_ns, ns,
	                           inside->fold.calls + !trace_call_began_earlier(call),
	                           inside->fold.events + trace_call_began_earlier(call),
	                           inside->fold.overhead_ns + call->overhead_ns });
}

static void on_untimed(void *context, struct trace_call *call)
{
	on_enter(context, call);
	on_leave(context, call);
}

/* Calls that were folded while they were recorded. */
static void on_group(void *context, const struct trace_group *group)
{
	struct track *track = group->stack->user;
	struct interior *level = &track->levels.items[depth_inside(group->call)];

	level->children_ns += group->busy_ns;
	note_suspension(context, track, group->call, group->start_ns);
	level->now = max(level->now, group->end_ns);
	add_to_fold(context, track, group->call,
	            (struct fold){ group->start_ns, group->end_ns, group->busy_ns, group->calls, 0,
	                           group->overhead_ns });
}

static void open_tracepoint(struct boxes *boxes, struct lane *lane, const struct trace_event *event,
                            bool with_values)
{
	char *values = trace_values_text(with_values ? event->values : NULL);
	char *text = xasprintf("%s:%s(%s)", event->tracepoint->provider, event->tracepoint->name,
	                       values);

	box_open(boxes, lane, BOX_TRACEPOINT, event->ns);
	box_text(boxes, NOTE_TEXT, text);
	free(text);
	free(values);
}

static void open_event(struct folder *folder, struct lane *lane, const struct trace_event *event)
{
	struct boxes *boxes = &folder->boxes;

	switch (event->kind) {
	case TRACE_EVENT_TRACEPOINT:
		open_tracepoint(boxes, lane, event, folder->values);
		break;
	case TRACE_EVENT_MARK:
		box_open(boxes, lane, BOX_MARK, event->ns);
		box_text(boxes, NOTE_TEXT, event->text);
		break;
	case TRACE_EVENT_LOST:
		box_open(boxes, lane, BOX_LOST, event->ns);
		box_note(boxes, NOTE_EVENTS, event->count);
		break;
	case TRACE_EVENT_OFF_CPU:
		box_open(boxes, lane, event->preempted ? BOX_PREEMPTED : BOX_WAITING, event->ns);
		break;
	}
}

static void open_lock_wait(struct boxes *boxes, struct lane *lane, const struct lock_span *wait,
                           uint64_t ns)
{
	char *text = contention_sentence(wait->lock, wait->end_ns - wait->start_ns,
	                                 wait->partial || wait->unfinished, lock_blocker(wait));

	box_open(boxes, lane, BOX_LOCK, ns);
	box_text(boxes, NOTE_TEXT, text);
	free(text);
}

/*
 * The wait for a lock that @event ends, or spends asleep. The kernel's clock times a sleep, and
 * agrees with the thread's only closely, so the middle decides.
 */
static const struct lock_span *lock_wait_of(const struct folder *folder,
                                            const struct trace_event *event)
{
	bool sleeps = event->kind == TRACE_EVENT_OFF_CPU && !event->preempted;
	uint64_t ns = sleeps ? event->ns + (event->end_ns - event->ns) / 2 : event->ns;
	const struct lock_span *wait = locks_wait_at(folder->locks, event->thread->tid, ns);

	if (!wait || sleeps)
		return wait;
	return event->tracepoint && event->ns == wait->end_ns && !folder->boxes.trace->run.off_cpu
	               ? wait
	               : NULL;
}

static struct track *track_of(struct folder *folder, const struct trace_event *event)
{
	struct track *track;

	if (event->stack)
		return event->stack->user;
	track = array_at(&folder->stackless, event->thread->index);
	track->thread = event->thread;
	array_reserve(&track->levels, 1);
	return track;
}

static void on_event(void *context, const struct trace_event *event)
{
	struct folder *folder = context;
	struct track *track = track_of(folder, event);
	struct interior *level = &track->levels.items[depth_inside(event->call)];
	const struct lock_span *wait = lock_wait_of(folder, event);
	uint64_t start_ns = event->ns, end_ns = max(event->end_ns, event->ns);

	track->ordinal++;
	note_suspension(folder, track, event->call, event->ns);
	if (wait && event->tracepoint)
		start_ns = min(start_ns, max(wait->start_ns, level->now));
	level->now = end_ns;
	if (!folder->choice.events[event->kind] && !keeps(folder, level, end_ns - start_ns)) {
		add_to_fold(folder, track, event->call,
		            (struct fold){ start_ns, end_ns, .events = 1 });
		return;
	}
	write_up_to(folder, track, event->call);
	if (wait)
		open_lock_wait(&folder->boxes, lane_of(folder, track, start_ns), wait, start_ns);
	else
		open_event(folder, lane_of(folder, track, start_ns), event);
	box_close(&folder->boxes, track->lane, end_ns, 0);
}

static size_t first_pick(const pick_array *picks, uint64_t stack)
{
	size_t low = 0, high = picks->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (picks->items[middle].stack < stack)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void on_stack_begin(void *context, struct trace_stack *stack)
{
	struct track *track = xcalloc(1, sizeof(*track));
	struct folder *folder = context;

	track->thread = stack->thread;
	track->stack = stack;
	track->next_pick = first_pick(&folder->choice.picks, stack->number);
	array_reserve(&track->levels, 1);
	stack->user = track;
}

static void end_track(struct folder *folder, struct track *track)
{
	if (track->thread)
		write_fold(folder, track, 0);
	array_free(&track->levels);
}

static void on_stack_end(void *context, struct trace_stack *stack)
{
	end_track(context, stack->user);
	free(stack->user);
}

static int fold_trace(struct folder *folder, const struct view_job *job)
{
	struct trace_visitor visitor = {
		.context = folder,
		.stack_begin = on_stack_begin,
		.stack_end = on_stack_end,
		.enter = on_enter,
		.leave = on_leave,
		.untimed = on_untimed,
		.event = on_event,
		.group = on_group,
		.values = folder->values,
	};
	int failed = trace_read(job->trace, &job->filter, &visitor);

	array_for_each(track, &folder->stackless)
		end_track(folder, track);
	array_free(&folder->stackless);
	return failed;
}

/*
 * Writes the timeline if about @budget boxes fit, and sets *@share to the share of @room that they
 * take. With no budget it is empty, which is the last resort for a trace of countless threads.
 */
static int try_budget(const struct view_job *job, const struct summary *summary,
                      const struct survey *survey, uint64_t budget, size_t room, double *share)
{
	struct folder folder = { .boxes = { .trace = job->trace, .summary = summary },
		                 .choice = choose_calls(survey, budget),
		                 .locks = &survey->locks,
		                 .values = !job->no_values };
	int failed = budget ? fold_trace(&folder, job) : 0;

	folder.boxes.min_ns = folder.choice.min_ns;
	*share = boxes_finish(&folder.boxes, room);
	if (!failed && *share <= 1)
		boxes_write(&folder.boxes, job->out);
	array_free(&folder.choice.picks);
	boxes_free(&folder.boxes);
	return failed;
}

int fold_write_timeline(const struct view_job *job, const struct summary *summary, size_t room)
{
	struct survey survey = { 0 };
	int failed = survey_read(&survey, job, summary);
	uint64_t budget = min(survey.durations.count, (uint64_t)MOST_BOXES);
	double share;

	/* Only compressing them tells how many fit. Each miss lowers the aim. */
	for (double aim = 0.9; !failed; aim *= 0.8) {
		failed = try_budget(job, summary, &survey, budget, room, &share);
		if (share <= 1)
			break;
		budget = (uint64_t)((double)budget * aim / share);
	}
	survey_free(&survey);
	return failed;
}
