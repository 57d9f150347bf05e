/* Finds what there is to choose from: every duration, and each function's slowest calls. */
#include "cli/views/html/choice.h"

#define OF_A_FUNCTION 5

struct shortlist {
	struct pick slowest[OF_A_FUNCTION]; /* slowest first */
	size_t count;
	uint64_t calls, sum_ns;
};

struct surveyor {
	struct survey *survey;
	const struct trace *trace;
	const struct summary *summary;
	ARRAY(uint64_t) ordinals;           /* the latest, by stack slot */
	ARRAY(struct shortlist) shortlists; /* by row */
};

static void on_stack_begin(void *context, struct trace_stack *stack)
{
	struct surveyor *surveyor = context;

	*array_at(&surveyor->ordinals, stack->slot) = 0;
}

static void on_enter(void *context, struct trace_call *call)
{
	struct surveyor *surveyor = context;

	call->user = ++surveyor->ordinals.items[call->stack->slot];
}

static struct pick pick_of(const struct surveyor *surveyor, const struct trace_call *call)
{
	return (struct pick){ .stack = call->stack->number,
		              .ordinal = call->user,
		              .size = surveyor->ordinals.items[call->stack->slot] - call->user + 1,
		              .ns = trace_call_ns(call) };
}

static void offer(struct surveyor *surveyor, struct shortlist *list, const struct trace_call *call)
{
	uint64_t ns = trace_call_ns(call);
	size_t at;

	list->calls++;
	list->sum_ns += ns;
	if (list->count == OF_A_FUNCTION && ns <= list->slowest[OF_A_FUNCTION - 1].ns)
		return;
	list->count += list->count < OF_A_FUNCTION;
	for (at = list->count - 1; at && list->slowest[at - 1].ns < ns; at--)
		list->slowest[at] = list->slowest[at - 1];
	list->slowest[at] = pick_of(surveyor, call);
}

static bool is_opening(const struct surveyor *surveyor, const struct trace_call *call)
{
	const struct trace_handle *handle = &surveyor->summary->call;

	return call->start_ns - surveyor->trace->first_ns == handle->start_ns &&
	       call->stack->number == handle->stack && call->level == handle->level;
}

static void on_leave(void *context, struct trace_call *call)
{
	struct surveyor *surveyor = context;
	int row = summary_row_of(surveyor->summary, call);

	histogram_add(&surveyor->survey->durations, trace_call_ns(call));
	if (row >= 0)
		offer(surveyor, array_at(&surveyor->shortlists, (size_t)row), call);
	if (is_opening(surveyor, call))
		array_push(&surveyor->survey->picks, pick_of(surveyor, call));
}

static void on_untimed(void *context, struct trace_call *call)
{
	on_enter(context, call);
	on_leave(context, call);
}

static void on_event(void *context, const struct trace_event *event)
{
	struct surveyor *surveyor = context;
	struct survey *survey = surveyor->survey;

	if (event->stack)
		surveyor->ordinals.items[event->stack->slot]++;
	survey->events[event->kind]++;
	histogram_add(&survey->durations, max(event->end_ns, event->ns) - event->ns);
}

/* A group of calls that were folded while recording is a box too, but none to keep for its length.
 */
static void on_group(void *context, const struct trace_group *group)
{
	(void)group;
	histogram_add(&((struct surveyor *)context)->survey->durations, 0);
}

/* The usual time is the mean of the function's faster calls. */
static void take(struct survey *survey, struct shortlist *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct pick *pick = array_push(&survey->picks, list->slowest[i]);

		list->sum_ns -= pick->ns;
		pick->rank = (uint8_t)(i + 1);
		pick->outlier = --list->calls && pick->ns / 2 >= list->sum_ns / list->calls;
	}
}

int survey_read(struct survey *survey, const struct view_job *job, const struct summary *summary)
{
	struct surveyor surveyor = { .survey = survey, .trace = job->trace, .summary = summary };
	struct trace_visitor visitor = {
		.context = &surveyor,
		.stack_begin = on_stack_begin,
		.enter = on_enter,
		.leave = on_leave,
		.untimed = on_untimed,
		.event = on_event,
		.group = on_group,
	};
	int failed = trace_read(job->trace, &job->filter, &visitor);

	array_for_each(list, &surveyor.shortlists)
		take(survey, list);
	array_free(&surveyor.shortlists);
	array_free(&surveyor.ordinals);
	if (!failed && trace_has_locks(job->trace))
		failed = locks_read(&survey->locks, job->trace, &job->filter);
	return failed;
}

void survey_free(struct survey *survey)
{
	histogram_free(&survey->durations);
	array_free(&survey->picks);
	locks_free(&survey->locks);
}
