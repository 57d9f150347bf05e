/* Which events the meter sees, and when the trace is told of a new cost. */
#include "trace/nest/state.h"

/* So many events are sampled of each so many, and all of the first. */
#define SAMPLE_EVENTS 256U
#define SAMPLE_PERIOD 8192U
#define FIRST_EVENTS 8192U
/* So few tell nothing of their cost, and it does not matter yet. */
#define FEWEST_EVENTS 512U

/* The cost is stated again when it has changed by this fraction. */
#define TOLERANCE 32

/* It may begin within a payload, whose bytes then make a group that never fills. */
static void sample(struct meter *meter, const struct event *events, size_t count, uint64_t scale)
{
	struct event before = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct event event = event_read(&events[i]);
		uint32_t kind = event_kind(event);
		uint64_t ticks = (event.stamp - before.stamp) & EVENT_TIME_MASK;

		if (kind >= EVENT_PAYLOAD)
			i += event_payload_slots((uint16_t)event_payload_size(event));
		else if (((kind == EVENT_ENTRY && event_kind(before) == EVENT_EXIT) ||
		          (kind == EVENT_EXIT && event_kind(before) == EVENT_ENTRY)) &&
		         ticks <= UINT16_MAX)
			meter_add(meter, kind == EVENT_EXIT,
			          (uint64_t)event_id(before) << EVENT_ID_BITS | event_id(event),
			          ticks * (scale / ((UINT64_C(1) << 32) / COST_UNIT)));
		before = event;
	}
}

static bool differs(uint32_t stated, uint32_t now)
{
	return max(stated, now) - min(stated, now) > stated / TOLERANCE;
}

/* Stalls depend on the place in a block, so the sample is taken from a different one each time. */
void sample_events(struct nest *nest, const struct event *events, size_t count,
                   const struct nest_clock *clock)
{
	bool first = nest->fed < FIRST_EVENTS;
	size_t size = min(count, (size_t)(first ? FIRST_EVENTS : SAMPLE_EVENTS));
	struct event_cost cost;

	if (!clock->reading_cost || nest->fed < nest->next_sample)
		return;
	nest->next_sample = nest->fed + (first ? size : size * SAMPLE_PERIOD / SAMPLE_EVENTS);
	meter_set_clock(&nest->meter, clock->reading_cost);
	sample(&nest->meter,
	       events + (nest->fed * UINT64_C(0x9e3779b97f4a7c15) >> 32) % (count - size + 1), size,
	       clock->scale);
	if (nest->fed + count < FEWEST_EVENTS)
		return;
	cost = meter_cost(&nest->meter);
	if (!differs(nest->cost.entry, cost.entry) && !differs(nest->cost.exit, cost.exit))
		return;
	nest->cost = cost;
	trace_writer_event_cost(nest->options.writer, cost);
}
