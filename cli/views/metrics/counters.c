#include "cli/views/metrics/counters.h"

#include <string.h>

#include "cli/base/text.h"

struct counted_function {
	struct labelled *plain; /* for calls without the value */
	struct groups groups;
	ARRAY(struct labelled *) rows; /* by group */
};

/* As a label's value has it between its quotes. */
static char *escape(const char *text)
{
	char *printable = text_printable(text), *escaped = xmalloc(2 * strlen(printable) + 1);
	char *end = escaped;

	for (const char *at = printable; *at; *end++ = *at++)
		if (*at == '"' || *at == '\\')
			*end++ = '\\';
	*end = '\0';
	free(printable);
	return escaped;
}

static char *labels_of(const struct trace_function *function, const char *value)
{
	char *name = escape(function->name), *text = escape(value ?: "");
	char *labels = *text ? xasprintf("function=\"%s\",value=\"%s\"", name, text)
	                     : xasprintf("function=\"%s\"", name);

	free(name);
	free(text);
	return labels;
}

static struct labelled *find_row(struct counters *counters, const struct trace_function *function,
                                 const char *value)
{
	char *labels = labels_of(function, value);
	struct labelled *row;
	uint64_t key = 0;

	for (const char *at = labels; *at; at++)
		key = (key + (uint8_t)*at) * UINT64_C(0x100000001b3);
	while ((row = (void *)trace_map_get(&counters->by_labels, key)) &&
	       strcmp(row->labels, labels) != 0)
		key++;
	if (row) {
		free(labels);
		return row;
	}
	row = *array_push(&counters->rows, xcalloc(1, sizeof(*row)));
	row->labels = labels;
	trace_map_put(&counters->by_labels, key, (uintptr_t)row);
	return row;
}

static struct labelled *row_of(struct counters *counters, const struct trace_call *call)
{
	struct counted_function *function = array_at(&counters->functions, call->function->index);
	struct groups *groups = &function->groups;
	struct labelled **row = &function->plain;
	const char *value = NULL;

	if (counters->by && (call->arguments || call->result || groups->found)) {
		size_t number;

		groups->by = counters->by;
		groups->limit = counters->by_limit;
		number = groups_place(groups, call->arguments, call->result);
		if (groups->found) {
			row = array_at(&function->rows, number);
			/* To Prometheus an empty label is none. */
			value = *groups->rows.items[number].plain ? groups->rows.items[number].plain
			                                          : "\"\"";
		}
	}
	return *row = *row ?: find_row(counters, call->function, value);
}

static void add_durations(struct labelled *row, const struct bounds *bounds, uint64_t calls,
                          uint64_t sum_ns)
{
	row->buckets[bounds_place(bounds, sum_ns / (calls ?: 1))] += calls;
	row->sum_ns += sum_ns;
}

static void count_call(void *context, const struct trace_call *call)
{
	struct counters *counters = context;
	struct labelled *row;

	if (!trace_call_count(call))
		return;
	row = row_of(counters, call);
	row->calls += trace_call_count(call);
	if (call->flags & TRACE_CALL_FOLDED)
		for (size_t i = 0; i < call->fold->count; i++)
			add_durations(row, &counters->bounds, call->fold->buckets[i].calls,
			              call->fold->buckets[i].ns);
	else if (trace_call_is_whole(call))
		add_durations(row, &counters->bounds, 1, trace_call_ns(call));
}

struct trace_watcher counters_watcher(struct counters *counters)
{
	return (struct trace_watcher){ .context = counters, .call = count_call };
}

size_t counters_find_unpatched(struct counters *counters,
                               bool (*is_off)(void *context, uint32_t id), void *context)
{
	size_t count = 0;

	array_for_each(row, &counters->rows)
		(*row)->unpatched = false;
	array_for_each(each, &counters->trace->functions) {
		struct counted_function *function;

		if (!(*each)->dropped || !is_off(context, (*each)->id))
			continue;
		count++;
		function = array_at(&counters->functions, (*each)->index);
		if (function->plain)
			function->plain->unpatched = true;
		array_for_each(row, &function->rows)
			if (*row)
				(*row)->unpatched = true;
	}
	return count;
}

bool counters_check(const struct counters *counters)
{
	const struct groups *without = NULL;

	array_for_each(function, &counters->functions) {
		if (function->groups.found)
			return true;
		if (function->groups.names.count)
			without = &function->groups;
	}
	return !without || groups_check(without);
}

void counters_free(struct counters *counters)
{
	array_for_each(row, &counters->rows) {
		free((*row)->labels);
		free(*row);
	}
	array_for_each(function, &counters->functions) {
		groups_free(&function->groups);
		array_free(&function->rows);
	}
	array_free(&counters->rows);
	array_free(&counters->functions);
	trace_map_free(&counters->by_labels);
}
