#include "cli/views/export/rows.h"

#include "cli/base/units.h"
#include "cli/base/value_text.h"

const char *const row_column_names[ROW_COLUMNS] = {
	"name",        "module",  "pid",        "tid",   "thread", "start_ns",
	"duration_ns", "self_ns", "off_cpu_ns", "depth", "caller", "complete",
};

static bool is_cut(const struct trace_value *value)
{
	return value->cut;
}

static bool is_unreadable(const struct trace_value *value)
{
	return value->unreadable;
}

static bool is_late(const struct trace_value *value)
{
	return value->late;
}

const struct row_remark row_remarks[ROW_REMARKS] = {
	{ "cut", is_cut },
	{ "unreadable", is_unreadable },
	{ "read_at_exit", is_late },
};

static void add_values(struct row *row, const struct trace_values *values, bool result)
{
	for (size_t i = 0; values && i < values->count; i++) {
		if (values->items[i].type == TRACE_TYPE_OPAQUE)
			continue;
		row->values[row->count] = &values->items[i];
		row->keys[row->count++] = trace_value_key(&values->items[i], result);
	}
}

static void row_fill(struct row *row, const struct trace *trace, const struct trace_call *call)
{
	const char *unknown = call->flags & TRACE_CALL_UNTIMED ? "" : NULL;
	const struct trace_call *caller = trace_caller(call);
	const struct row_cell cells[ROW_COLUMNS] = {
		{ .text = call->function->name },
		{ .text = call->function->module->name },
		{ .number = call->thread->process->pid },
		{ .number = call->thread->tid },
		{ .text = trace_thread_name(call->thread) },
		{ .number = call->start_ns - min(call->start_ns, trace->first_ns) },
		{ .word = unknown, .number = trace_call_ns(call) },
		{ .word = unknown, .number = trace_call_self_ns(call) },
		{ .word = trace->run.off_cpu ? unknown : "", .number = call->off_cpu_ns },
		{ .number = call->depth },
		{ .text = caller ? caller->function->name : NULL, .word = "" },
		{ .word = trace_call_is_whole(call) ? "true" : "false" },
	};

	memcpy(row->cells, cells, sizeof(cells));
	row->count = 0;
	add_values(row, call->arguments, false);
	add_values(row, call->result, true);
}

struct row_reading {
	const struct trace *trace;
	void (*visit)(void *context, const struct row *row);
	void *context;
	uint64_t folded;
};

static void on_call(void *context, struct trace_call *call)
{
	struct row_reading *reading = context;
	struct row row;

	row_fill(&row, reading->trace, call);
	reading->visit(reading->context, &row);
	while (row.count)
		free(row.keys[--row.count]);
}

static void on_group(void *context, const struct trace_group *group)
{
	((struct row_reading *)context)->folded += group->calls;
}

int rows_read(struct export_job *job, void (*visit)(void *context, const struct row *row),
              void *context, bool quietly)
{
	struct row_reading reading = { job->trace, visit, context, 0 };
	int failed =
		trace_read(job->trace, &job->filter,
	                   &(struct trace_visitor){ &reading, .leave = on_call, .untimed = on_call,
	                                            .group = on_group, .values = !job->no_values });

	if (reading.folded && !quietly)
		print_notice("%s short calls were recorded only as counts, and have no rows",
		             format_count(reading.folded).text);
	return failed;
}

bool row_value_is_null(const struct trace_value *value)
{
	return value->unreadable || (value->type == TRACE_TYPE_POINTER && !value->u) ||
	       (value->type == TRACE_TYPE_STRING && !value->text);
}

bool row_value_is_number(const struct trace_value *value)
{
	return value->type == TRACE_TYPE_UNSIGNED || value->type == TRACE_TYPE_SIGNED ||
	       value->type == TRACE_TYPE_FLOAT || (value->type == TRACE_TYPE_ENUM && !value->text);
}
