/*
 * A trace that is never written. It takes definitions from a writer as they are made, and calls
 * straight from the nester, and gives those their names, their values and their self time.
 */
#include <string.h>

#include "trace/layout/cost.h"
#include "trace/nest/nest.h"
#include "trace/read/file.h"
#include "trace/write/writer.h"

#define MAX_WAITS 65536

struct wait {
	uint64_t start_ns, end_ns;
};

/* A thread's waits that no call has been given yet. */
struct wait_queue {
	ARRAY(struct wait) waits;
	size_t taken;
	uint64_t early_ns; /* those that there was no room for: the next call to ask gets them */
};

struct trace_live {
	struct trace_watcher watcher;
	struct trace_sink sink;
	struct nest_counter counter;
	ARRAY(struct wait_queue) queues; /* by the thread's id */
	ARRAY(uint32_t) debts;           /* by function; see cost_pay() */
};

static void take_definition(void *context, enum trace_record type, const void *definition)
{
	const struct trace_thread_def *def = definition;
	struct trace_file *file = context;
	struct trace_live *live = file->live;
	struct wait_queue *queue;

	records_add(file, type, definition);
	if (type != TRACE_RECORD_THREAD)
		return;
	/* Its id may have been that of a thread that has ended. */
	queue = array_at(&live->queues, def->id);
	*queue = (struct wait_queue){ .waits = { queue->waits.items, 0, queue->waits.capacity } };
	if (live->watcher.thread)
		live->watcher.thread(live->watcher.context, definition_find(file, type, def->id));
}

/* Waits and events come from two clocks that agree only closely, so the middle decides. */
static uint64_t take_waits(void *context, uint32_t thread, uint64_t ns)
{
	const struct trace_file *file = context;
	struct wait_queue *queue = array_at(&file->live->queues, thread);
	uint64_t sum = queue->early_ns;

	for (queue->early_ns = 0; queue->taken < queue->waits.count; queue->taken++) {
		const struct wait *wait = &queue->waits.items[queue->taken];

		if (wait->start_ns + (wait->end_ns - wait->start_ns) / 2 >= ns)
			return sum;
		sum += min(wait->end_ns, ns) - wait->start_ns;
	}
	queue->taken = queue->waits.count = 0;
	return sum;
}

static void add_wait(void *context, uint32_t thread, uint64_t start_ns, uint64_t end_ns)
{
	const struct trace_file *file = context;
	struct wait_queue *queue = array_at(&file->live->queues, thread);

	if (queue->waits.count == MAX_WAITS)
		queue->early_ns = take_waits(context, thread, UINT64_MAX);
	if (start_ns < end_ns)
		array_push(&queue->waits, (struct wait){ start_ns, end_ns });
}

static struct trace_values *values_of(const struct trace_file *file, struct nest_payload raw,
                                      const struct trace_fields *fields)
{
	struct parsed_payload payload;

	if (!raw.bytes || !fields)
		return NULL;
	payload.count = (uint32_t)min((size_t)fields->count, raw.size / sizeof(uint64_t));
	memcpy(payload.words, raw.bytes, payload.count * sizeof(uint64_t));
	payload.text = (struct cursor){ raw.bytes + payload.count * sizeof(uint64_t),
		                        raw.bytes + raw.size, false };
	return payload_values(file, &payload, fields);
}

static void take_call(void *context, const struct nest_call *ended)
{
	const struct trace_file *file = context;
	struct trace_live *live = file->live;
	const struct trace_function *function =
		definition_find(file, TRACE_RECORD_FUNCTION, ended->function);
	struct trace_values *arguments =
		values_of(file, ended->arguments, function->fields[TRACE_PAYLOAD_ARGUMENTS]);
	struct trace_values *result =
		values_of(file, ended->result, function->fields[TRACE_PAYLOAD_RESULT]);
	struct trace_values *completed = result ? values_complete(arguments, result) : NULL;
	struct trace_call call = {
		.function = function,
		.thread = definition_find(file, TRACE_RECORD_THREAD, ended->thread),
		.flags = (ended->partial ? TRACE_CALL_PARTIAL : 0) |
		         (ended->untimed ? TRACE_CALL_UNTIMED : 0) |
		         (ended->fold ? TRACE_CALL_FOLDED : 0),
		.end = (uint16_t)ended->end,
		.end_ns = ended->ns,
		.children_ns = min(ended->away_ns, ended->ns),
		.arguments = completed ?: arguments,
		.result = result,
		.fold = ended->fold,
	};

	call.overhead_ns = cost_pay(array_at(&live->debts, function->index),
	                            cost_credit(file->trace.run.resolution_ns), ended->cost,
	                            trace_call_self_ns(&call));
	live->watcher.call(live->watcher.context, &call);
	free(arguments);
	free(result);
	free(completed);
}

struct trace *trace_live_begin(const struct trace_watcher *watcher, const struct trace_sink **sink,
                               const struct nest_counter **counter)
{
	struct trace_file *file = file_create("the recording");

	file->trace.version = TRACE_VERSION;
	file->live = xmalloc(sizeof(*file->live));
	*file->live = (struct trace_live){
		.watcher = *watcher,
		.sink = { .context = file, .define = take_definition },
		.counter = { file, take_call, add_wait, take_waits },
	};
	*sink = &file->live->sink;
	*counter = &file->live->counter;
	return &file->trace;
}

void live_free(struct trace_live *live)
{
	array_for_each(queue, &live->queues)
		array_free(&queue->waits);
	array_free(&live->queues);
	array_free(&live->debts);
	free(live);
}
