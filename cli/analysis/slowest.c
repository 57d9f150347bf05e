#include "cli/analysis/slowest.h"

#include <string.h>

#include "cli/base/value_text.h"

/* Two snapshots agree on a time to within this. */
#define SAME_START_NS UINT64_C(100000)

static void free_call(struct slow_call *call)
{
	free(call->name);
	free(call->thread_name);
	free(call->arguments);
	free(call->result);
	free(call->path);
}

static void push(struct slowest *slowest, struct slow_call call)
{
	size_t i = slowest->calls.count;
	struct slow_call *heap;

	array_push(&slowest->calls, call);
	heap = slowest->calls.items;
	for (; i && heap[(i - 1) / 2].ns > call.ns; i = (i - 1) / 2)
		heap[i] = heap[(i - 1) / 2];
	heap[i] = call;
}

static void replace_fastest(struct slowest *slowest, struct slow_call call)
{
	struct slow_call *heap = slowest->calls.items;
	size_t i = 0;

	free_call(&heap[0]);
	for (size_t child; (child = 2 * i + 1) < slowest->calls.count; i = child) {
		child += child + 1 < slowest->calls.count && heap[child + 1].ns < heap[child].ns;
		if (heap[child].ns >= call.ns)
			break;
		heap[i] = heap[child];
	}
	heap[i] = call;
}

void slowest_offer(struct slowest *slowest, const struct trace *trace,
                   const struct trace_call *call)
{
	bool full = slowest->calls.count == slowest->limit;
	struct slow_call slow;

	if (full && (!slowest->limit || trace_call_ns(call) <= slowest->calls.items[0].ns))
		return;
	if (call->flags & (TRACE_CALL_PARTIAL | TRACE_CALL_UNTIMED | TRACE_CALL_FOLDED))
		return;
	slow = (struct slow_call){
		.ns = trace_call_ns(call),
		.self_ns = trace_call_self_ns(call),
		.off_cpu_ns = call->off_cpu_ns,
		.handle = trace_call_handle(trace, call),
		.start_ns = call->start_ns,
		.tid = call->thread->tid,
		.unfinished = !trace_call_is_whole(call),
		.name = xstrdup(call->function->name),
		.thread_name = xstrdup(trace_thread_name(call->thread)),
		.arguments = trace_values_text(call->arguments),
		.result = trace_values_text(call->result),
		.path = xstrdup(trace->path),
	};
	(full ? replace_fastest : push)(slowest, slow);
}

void slowest_withdraw(struct slowest *slowest, const struct trace_call *call)
{
	struct slow_call *heap = slowest->calls.items;
	size_t count = slowest->calls.count;

	slowest->calls.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (heap[i].unfinished && heap[i].tid == call->thread->tid &&
		    heap[i].start_ns + SAME_START_NS - call->start_ns <= 2 * SAME_START_NS &&
		    !strcmp(heap[i].name, call->function->name))
			free_call(&heap[i]);
		else
			push(slowest, heap[i]);
	}
}

static int compare_calls(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	if (a->ns != b->ns)
		return a->ns > b->ns ? -1 : 1;
	return (a->handle.start_ns > b->handle.start_ns) -
	       (a->handle.start_ns < b->handle.start_ns);
}

void slowest_sort(struct slowest *slowest)
{
	array_sort(&slowest->calls, compare_calls);
}

void slowest_free(struct slowest *slowest)
{
	array_for_each(call, &slowest->calls)
		free_call(call);
	array_free(&slowest->calls);
}
