#include "cli/views/html/picks.h"

#include "cli/analysis/reader.h"

#define OF_THE_TRACE 3000
#define OF_A_FUNCTION 5

/* Gathers up to twice what is wanted, and then keeps the slower half. */
struct shortlist {
	pick_array picks;
	uint64_t least_ns; /* what a call must reach to have a chance */
};

struct picker {
	const struct trace *trace;
	const uint32_t *rows;
	uint64_t serial;
	struct shortlist all;
	ARRAY(struct shortlist) by_row;
};

static int compare_picks(const void *a, const void *b)
{
	const struct pick *x = a, *y = b;

	if (x->ns != y->ns)
		return x->ns < y->ns ? 1 : -1;
	return (x->serial > y->serial) - (x->serial < y->serial);
}

static void trim(struct shortlist *list, size_t wanted)
{
	if (list->picks.count <= wanted)
		return;
	array_sort(&list->picks, compare_picks);
	list->picks.count = wanted;
	list->least_ns = array_last(&list->picks)->ns + 1;
}

static void offer(const struct picker *picker, struct shortlist *list, size_t wanted,
                  const struct trace_call *call)
{
	const char *note = call->flags & TRACE_CALL_PARTIAL ? "began earlier" : NULL;

	array_push(&list->picks, (struct pick){
					 .ns = trace_call_ns(call),
					 .off_cpu_ns = call->off_cpu_ns,
					 .serial = picker->serial,
					 .handle = trace_call_handle(picker->trace, call),
					 .thread = call->thread,
					 .note = note ?: call_ending(call),
					 .row = picker->rows[call->function->index] - 1,
					 .depth = call->depth,
				 });
	if (list->picks.count == 2 * wanted)
		trim(list, wanted);
}

static void on_leave(void *context, struct trace_call *call)
{
	struct picker *picker = context;
	uint32_t row = picker->rows[call->function->index];
	struct shortlist *own;

	if (!row)
		return;
	picker->serial++;
	own = array_at(&picker->by_row, row);
	if (trace_call_ns(call) >= own->least_ns)
		offer(picker, own, OF_A_FUNCTION, call);
	if (trace_call_ns(call) >= picker->all.least_ns)
		offer(picker, &picker->all, OF_THE_TRACE, call);
}

static void take(pick_array *picks, struct shortlist *list, size_t wanted)
{
	trim(list, wanted);
	array_for_each(pick, &list->picks)
		array_push(picks, *pick);
	array_free(&list->picks);
}

int picks_read(pick_array *picks, struct trace *trace, const struct trace_filter *filter,
               const uint32_t *rows)
{
	struct picker picker = { .trace = trace, .rows = rows };
	int failed = trace_read(trace, filter,
	                        &(struct trace_visitor){ .context = &picker, .leave = on_leave });
	size_t distinct = 0;

	take(picks, &picker.all, OF_THE_TRACE);
	array_for_each(list, &picker.by_row)
		take(picks, list, OF_A_FUNCTION);
	array_free(&picker.by_row);
	array_sort(picks, compare_picks);
	array_for_each(pick, picks)
		if (!distinct || picks->items[distinct - 1].serial != pick->serial)
			picks->items[distinct++] = *pick;
	picks->count = distinct;
	return failed;
}
