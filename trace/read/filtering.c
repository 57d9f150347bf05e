/*
 * Decides what passes a filter.
 *
 * Names, threads and depth decide at entry whether a call is wanted. Whether it is long enough, or
 * reaches into the time range, shows only later, so a wanted call waits: it is shown, after the
 * calls around it, once that is certain, and dropped if it ends first.
 */
#include "trace/read/show.h"

enum {
	FRAME_WANTED = 1,
	FRAME_COVERED = 2,  /* it or a call around it is wanted */
	FRAME_UNDER = 4,    /* a -F function, or there is none */
	FRAME_BARRED = 8,   /* by a -N function */
	FRAME_IN_CALL = 16, /* that --call names, or there is none */
	FRAME_THE_CALL = 32,
};

enum {
	VERDICT_KNOWN = 1,
	VERDICT_CHOSEN = 2,
	VERDICT_BARRED = 4,
};

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

void filtering_init(struct decoder *decoder, const struct trace_filter *filter)
{
	uint64_t origin = decoder->file->trace.first_ns;
	struct filtering *filtering = &decoder->filtering;

	filtering->filter = filter;
	filtering->to_ns = UINT64_MAX;
	if (filter->range.from_ns)
		filtering->from_ns = add_saturating(origin, filter->range.from_ns);
	if (filter->counted_ns)
		filtering->from_ns = max(filtering->from_ns, add_saturating(filter->counted_ns, 1));
	if (filter->range.to_ns)
		filtering->to_ns = add_saturating(origin, filter->range.to_ns);
	decoder->filtered = filter->only_under.count || filter->not_under.count ||
	                    filter->threads.count || filter->max_depth || filter->min_ns ||
	                    filter->range.from_ns || filter->range.to_ns || filter->call.stack ||
	                    filter->counted_ns;
}

static uint8_t judge_function(struct filtering *filtering, const struct trace_function *function)
{
	uint8_t *verdict = array_at(&filtering->functions, function->index);

	if (likely(*verdict))
		return *verdict;
	*verdict = VERDICT_KNOWN;
	if (filter_matches_function(&filtering->filter->only_under, function))
		*verdict |= VERDICT_CHOSEN;
	if (filter_matches_function(&filtering->filter->not_under, function))
		*verdict |= VERDICT_BARRED;
	return *verdict;
}

static bool thread_is_wanted(struct filtering *filtering, const struct trace_thread *thread)
{
	uint8_t *verdict;

	if (!filtering->filter->threads.count)
		return true;
	verdict = array_at(&filtering->threads, thread->index);
	if (unlikely(!*verdict))
		*verdict = filter_matches_thread(&filtering->filter->threads, thread)
		                   ? VERDICT_CHOSEN
		                   : VERDICT_BARRED;
	return *verdict == VERDICT_CHOSEN;
}

static uint32_t full_depth(const struct trace_filter *filter)
{
	return filter->max_depth ? (uint32_t)min(filter->max_depth, (uint64_t)UINT32_MAX)
	                         : UINT32_MAX;
}

/* The state of the innermost frame, or of the space outside all calls. */
static uint16_t current_state(const struct trace_filter *filter, const struct stack *stack)
{
	if (stack && stack->frames.count)
		return array_last(&stack->frames)->state;
	if (filter->only_under.count)
		return filter->call.stack ? 0 : FRAME_IN_CALL;
	return filter->call.stack ? FRAME_UNDER
	                          : FRAME_UNDER | FRAME_IN_CALL | FRAME_WANTED | FRAME_COVERED;
}

static bool is_the_call(const struct decoder *decoder, const struct stack *stack,
                        const struct opening *call)
{
	const struct trace_handle *handle = &decoder->filtering.filter->call;

	return handle->stack == stack->public.number && handle->level == stack->frames.count &&
	       handle->edge == call->edge->index &&
	       handle->start_ns == call->start_ns - decoder->file->trace.first_ns;
}

static inline void judge(struct decoder *decoder, const struct stack *stack,
                         struct filtering_frame *frame)
{
	struct filtering *filtering = &decoder->filtering;
	uint8_t verdict = judge_function(filtering, frame->call.edge->function);
	unsigned int state = current_state(filtering->filter, stack) &
	                     ~(unsigned int)(FRAME_WANTED | FRAME_THE_CALL);
	uint32_t depth_left = full_depth(filtering->filter);

	if (verdict & VERDICT_CHOSEN)
		state |= FRAME_UNDER;
	else if (stack->frames.count)
		depth_left = array_last(&stack->frames)->depth_left;
	if (verdict & VERDICT_BARRED)
		state |= FRAME_BARRED;
	if (!(state & FRAME_IN_CALL) && is_the_call(decoder, stack, &frame->call)) {
		state |= FRAME_IN_CALL | FRAME_THE_CALL;
		filtering->found = true;
	}
	if ((state & (FRAME_UNDER | FRAME_IN_CALL | FRAME_BARRED)) ==
	            (FRAME_UNDER | FRAME_IN_CALL) &&
	    depth_left) {
		depth_left--;
		if (thread_is_wanted(filtering, frame->call.thread) &&
		    frame->call.start_ns <= filtering->to_ns)
			state |= FRAME_WANTED | FRAME_COVERED;
	}
	frame->state = (uint16_t)state;
	frame->depth_left = depth_left;
}

static void free_held(struct decoder *decoder, const struct held_event *held)
{
	decoder_drop(decoder, held->event.values);
	decoder_drop(decoder, held->event.text);
}

static void show_held(struct decoder *decoder, struct stack *stack)
{
	for (; stack->held_done < stack->held.count; stack->held_done++) {
		struct held_event *held = &stack->held.items[stack->held_done];

		if (held->level > stack->settled)
			return;
		show_event(decoder, stack, &held->event);
		free_held(decoder, held);
	}
	stack->held.count = stack->held_done = 0;
}

static bool is_continued(const struct filtering *filtering, const struct opening *call)
{
	return filtering->from_ns == filtering->filter->counted_ns + 1 &&
	       !(call->flags & TRACE_CALL_PARTIAL);
}

static void settle_one(struct decoder *decoder, struct stack *stack)
{
	struct filtering_frame *frame = &stack->frames.items[stack->settled];

	if (frame->state & FRAME_WANTED) {
		struct opening call = frame->call;

		if (call.start_ns < decoder->filtering.from_ns) {
			call.start_ns = decoder->filtering.from_ns;
			call.flags |= is_continued(&decoder->filtering, &call)
			                      ? TRACE_CALL_CONTINUED
			                      : TRACE_CALL_PARTIAL;
		}
		frame->call.arguments = NULL;
		decoder->filtering.earlier_ns = call.start_ns - frame->call.start_ns;
		show_enter(decoder, stack, call, (uint32_t)stack->settled);
		decoder->filtering.earlier_ns = 0;
	}
	show_absence(stack, frame->absence);
	stack->settled++;
	if (unlikely(stack->held.count))
		show_held(decoder, stack);
}

static inline bool next_passes(const struct filtering *filtering, const struct stack *stack,
                               uint64_t ns)
{
	uint64_t start_ns;

	if (stack->settled == stack->frames.count)
		return false;
	start_ns = stack->frames.items[stack->settled].call.start_ns;
	return ns >= start_ns && ns - start_ns >= filtering->filter->min_ns;
}

/* The calls on the stacks below a segment lie around its own, and last at least as long. */
static void settle_below(struct decoder *decoder, struct stack *stack, uint64_t ns)
{
	struct filtering *filtering = &decoder->filtering;

	while ((stack = decoder_stack_below(decoder, stack)) && next_passes(filtering, stack, ns))
		array_push(&filtering->segments, stack);
	while (filtering->segments.count) {
		stack = filtering->segments.items[--filtering->segments.count];
		stack->back_ns = max(stack->back_ns, ns);
		while (next_passes(filtering, stack, ns))
			settle_one(decoder, stack);
	}
}

/* Shows the waiting calls that pass, given that they last until @ns at least. */
static inline void settle(struct decoder *decoder, struct stack *stack, uint64_t ns)
{
	if (ns < decoder->filtering.from_ns)
		return;
	while (next_passes(&decoder->filtering, stack, ns)) {
		if (unlikely(stack->below))
			settle_below(decoder, stack, ns);
		settle_one(decoder, stack);
	}
}

static inline void add_absence(struct stack *stack, struct absence absence)
{
	struct absence *sum;

	if (stack->settled == stack->frames.count) {
		show_absence(stack, absence);
		return;
	}
	sum = &array_last(&stack->frames)->absence;
	sum->parked_ns += absence.parked_ns;
	sum->off_cpu_ns += absence.off_cpu_ns;
	sum->overhead_ns += absence.overhead_ns;
}

void filtering_absence(struct stack *stack, struct absence absence)
{
	add_absence(stack, absence);
}

static inline void pop(struct decoder *decoder, struct stack *stack, enum trace_end how,
                       uint64_t ns, struct trace_values *result)
{
	const struct filtering_frame *frame = &stack->frames.items[--stack->frames.count];

	if (stack->settled > stack->frames.count) {
		stack->settled--;
		if (frame->state & FRAME_WANTED)
			show_leave(decoder, stack, how, ns, result);
	} else {
		add_absence(stack, frame->absence);
		while (stack->held.count > stack->held_done &&
		       array_last(&stack->held)->level > stack->frames.count)
			free_held(decoder, &stack->held.items[--stack->held.count]);
	}
	if (unlikely(frame->call.arguments))
		decoder_drop(decoder, frame->call.arguments);
	/* With a coarse clock, calls that took no time may share a handle with one that did. */
	if (unlikely(frame->state & FRAME_THE_CALL) && ns > frame->call.start_ns)
		decoder->done = true;
}

void filtering_clip(struct decoder *decoder, struct stack *stack, uint64_t ns)
{
	while (stack->frames.count && array_last(&stack->frames)->call.start_ns > ns)
		pop(decoder, stack, TRACE_END_UNFINISHED, ns, NULL);
	settle(decoder, stack, ns);
	array_for_each(call, &stack->calls)
		call->flags |= TRACE_CALL_CLIPPED;
	while (stack->frames.count)
		pop(decoder, stack, TRACE_END_UNFINISHED, ns, NULL);
	stack->past = true;
}

static inline bool is_past(struct decoder *decoder, struct stack *stack, uint64_t ns)
{
	if (unlikely(ns > decoder->filtering.to_ns) && !stack->past)
		filtering_clip(decoder, stack, decoder->filtering.to_ns);
	return stack->past;
}

void filtering_open(struct decoder *decoder, struct stack *stack, struct opening call)
{
	struct filtering_frame *frame;

	if (is_past(decoder, stack, call.start_ns)) {
		decoder_drop(decoder, call.arguments);
		return;
	}
	if (unlikely(stack->frames.count == stack->frames.capacity))
		decoder_reserve(decoder, &stack->frames, stack->frames.count + 1);
	frame = &stack->frames.items[stack->frames.count];
	frame->call = call;
	frame->absence = (struct absence){ 0 };
	judge(decoder, stack, frame);
	stack->frames.count++;
	settle(decoder, stack, call.start_ns);
}

void filtering_close(struct decoder *decoder, struct stack *stack, enum trace_end how,
                     struct trace_values *result)
{
	if (is_past(decoder, stack, stack->now))
		return;
	settle(decoder, stack, stack->now);
	pop(decoder, stack, how, stack->now, result);
}

/* It has no duration, so any least duration hides it. */
void filtering_untimed(struct decoder *decoder, struct stack *stack, struct opening call)
{
	struct filtering_frame frame = { .call = call };

	if (!is_past(decoder, stack, call.start_ns) &&
	    call.start_ns >= decoder->filtering.from_ns && !decoder->filtering.filter->min_ns)
		judge(decoder, stack, &frame);
	if (frame.state & FRAME_WANTED) {
		settle(decoder, stack, call.start_ns);
		show_untimed(decoder, stack, call, (uint32_t)stack->frames.count);
	} else {
		decoder_drop(decoder, call.arguments);
	}
}

void filtering_charge(struct decoder *decoder, struct stack *stack, uint64_t cost, uint64_t gap_ns)
{
	uint64_t paid_ns;

	if (!stack->frames.count)
		return;
	paid_ns = decoder_pay(decoder, array_last(&stack->frames)->call.edge->function->index, cost,
	                      gap_ns);
	if (stack->now - gap_ns >= decoder->filtering.from_ns &&
	    stack->now <= decoder->filtering.to_ns)
		add_absence(stack, (struct absence){ .overhead_ns = paid_ns });
}

void filtering_parked(struct decoder *decoder, struct stack *stack, uint64_t from_ns)
{
	uint64_t to_ns = min(stack->now, decoder->filtering.to_ns);

	from_ns = max(from_ns, decoder->filtering.from_ns);
	if (from_ns < to_ns && !stack->past)
		add_absence(stack, (struct absence){ .parked_ns = to_ns - from_ns });
}

/* Whether @event passes, after cutting it to the time range. */
static bool event_passes(struct decoder *decoder, struct stack *stack, struct trace_event *event)
{
	struct filtering *filtering = &decoder->filtering;
	uint16_t state = current_state(filtering->filter, stack);

	if ((stack && is_past(decoder, stack, event->ns)) ||
	    !thread_is_wanted(filtering, event->thread))
		return false;
	if (event->kind == TRACE_EVENT_OFF_CPU) {
		event->ns = max(event->ns, filtering->from_ns);
		event->end_ns = min(event->end_ns, filtering->to_ns);
		return event->ns < event->end_ns && (state & FRAME_COVERED);
	}
	if (event->ns < filtering->from_ns)
		return false;
	return state & (event->kind == TRACE_EVENT_LOST ? FRAME_IN_CALL : FRAME_WANTED);
}

void filtering_event(struct decoder *decoder, struct stack *stack, struct trace_event event)
{
	struct held_event held;

	if (!event_passes(decoder, stack, &event)) {
		free_held(decoder, &(struct held_event){ event, 0 });
		return;
	}
	held = (struct held_event){ event, stack ? stack->frames.count : 0 };
	if (stack) {
		settle(decoder, stack, max(event.ns, event.end_ns));
		if (event.kind == TRACE_EVENT_OFF_CPU)
			add_absence(stack,
			            (struct absence){ .off_cpu_ns = event.end_ns - event.ns });
		/* A loss is shown whatever the least duration, and so are the calls around it. */
		while (event.kind == TRACE_EVENT_LOST && stack->settled < stack->frames.count)
			settle_one(decoder, stack);
	}
	if (!stack || stack->settled == stack->frames.count) {
		show_event(decoder, stack, &event);
		free_held(decoder, &held);
		return;
	}
	decoder_reserve(decoder, &stack->held, stack->held.count + 1);
	stack->held.items[stack->held.count++] = held;
}

void filtering_free_stack(struct decoder *decoder, struct stack *stack)
{
	array_for_each(frame, &stack->frames)
		decoder_drop(decoder, frame->call.arguments);
	for (size_t i = stack->held_done; i < stack->held.count; i++)
		free_held(decoder, &stack->held.items[i]);
	decoder_free_array(decoder, &stack->frames);
	decoder_free_array(decoder, &stack->held);
}
