/* Time off the CPU, held back until its thread's events pass it. */
#include "trace/write/encoder.h"

#define MAX_QUEUED_INTERVALS 65536

struct interval {
	uint64_t start_ns, end_ns;
	bool preempted;
};

struct interval_queue {
	struct trace_table intervals;
	uint32_t head, tail;
};

static struct interval_queue *queue_of(const struct encoder *e, uint32_t thread)
{
	struct interval_queue *queues = e->queues.items;

	return thread < e->queues.count ? &queues[thread] : NULL;
}

static void put_interval(struct encoder *e, uint32_t thread, const struct interval *interval,
                         unsigned int flags)
{
	put(e, TRACE_OP_OFF_CPU);
	put(e, thread);
	put(e, flags | (interval->preempted ? TRACE_OFF_CPU_PREEMPTED : 0));
	put(e, interval->start_ns);
	put(e, interval->end_ns - interval->start_ns);
	cover(e, interval->start_ns, interval->end_ns);
}

/* Intervals and events come from two clocks that agree only closely, so the middle decides. */
void encoder_place_intervals(struct encoder *e, uint64_t ns)
{
	struct interval_queue *queue = queue_of(e->whole, e->hot.thread);

	for (; queue && queue->head < queue->tail; queue->head++) {
		struct interval interval = ((struct interval *)queue->intervals.items)[queue->head];
		uint64_t middle = interval.start_ns + (interval.end_ns - interval.start_ns) / 2;
		bool in_place = middle >= e->hot.now;

		if (middle >= ns)
			break;
		if (in_place) {
			interval.start_ns = max(interval.start_ns, e->hot.now);
			interval.end_ns = min(interval.end_ns, ns);
		}
		put_interval(e, e->hot.thread, &interval, in_place ? TRACE_OFF_CPU_IN_PLACE : 0);
		encoder_select_stack(e, ns);
	}
}

void encoder_spill_intervals(struct encoder *e, uint32_t thread)
{
	struct interval_queue *queue = queue_of(e, thread);

	if (!queue)
		return;
	for (; queue->head < queue->tail; queue->head++) {
		encoder_make_room(e);
		put_interval(e, thread, (struct interval *)queue->intervals.items + queue->head, 0);
	}
	free(queue->intervals.items);
	*queue = (struct interval_queue){ 0 };
}

bool trace_writer_off_cpu(struct trace_writer *writer, uint32_t thread, uint64_t start_ns,
                          uint64_t end_ns, bool preempted)
{
	struct encoder *e = encoder_of(writer);
	struct interval_queue *queue;
	struct interval *items;
	bool full;

	if (end_ns <= start_ns || thread > TRACE_MAX_ID)
		return true;
	queue = trace_table_at(&e->queues, thread, sizeof(*queue), &e->out.error);
	if (!queue)
		return true;
	items = queue->intervals.items;
	if (queue->head && queue->head >= queue->tail - queue->head) {
		queue->tail -= queue->head;
		memcpy(items, items + queue->head, queue->tail * sizeof(*items));
		queue->head = 0;
	}
	full = queue->tail - queue->head == MAX_QUEUED_INTERVALS;
	if (full)
		encoder_spill_intervals(e, thread);
	items = trace_table_at(&queue->intervals, queue->tail, sizeof(*items), &e->out.error);
	if (items) {
		*items = (struct interval){ start_ns, end_ns, preempted };
		queue->tail++;
	}
	return !full;
}

void encoder_end_intervals(struct encoder *e)
{
	for (uint32_t thread = 0; queue_of(e, thread); thread++)
		encoder_spill_intervals(e, thread);
	free(e->queues.items);
}
