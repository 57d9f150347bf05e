/* Writing definitions. */
#include <errno.h>

#include "trace/write/encoder.h"

static void define(struct trace_writer *writer, enum trace_record type, const void *definition)
{
	output_record(&encoder_of(writer)->out, type, definition);
}

void trace_writer_run(struct trace_writer *writer, const struct trace_run *run)
{
	define(writer, TRACE_RECORD_RUN, run);
}

void trace_writer_module(struct trace_writer *writer, const struct trace_module_def *module)
{
	define(writer, TRACE_RECORD_MODULE, module);
}

void trace_writer_function(struct trace_writer *writer, const struct trace_function_def *function)
{
	define(writer, TRACE_RECORD_FUNCTION, function);
}

void trace_writer_process(struct trace_writer *writer, const struct trace_process_def *process)
{
	define(writer, TRACE_RECORD_PROCESS, process);
}

void trace_writer_thread(struct trace_writer *writer, const struct trace_thread_def *thread)
{
	define(writer, TRACE_RECORD_THREAD, thread);
}

void trace_writer_tracepoint(struct trace_writer *writer, const struct trace_tracepoint_def *point)
{
	struct encoder *e = encoder_of(writer);
	uint8_t *defined = point->id <= TRACE_MAX_ID
	                           ? trace_table_at(&e->tracepoints, point->id, 1, &e->out.error)
	                           : NULL;

	if (defined)
		*defined = 1;
	define(writer, TRACE_RECORD_TRACEPOINT, point);
}

void trace_writer_enumerator(struct trace_writer *writer, const struct trace_enumerator_def *name)
{
	define(writer, TRACE_RECORD_ENUMERATOR, name);
}

void trace_writer_note(struct trace_writer *writer, const struct trace_note_def *note)
{
	define(writer, TRACE_RECORD_NOTE, note);
}

void trace_writer_field(struct trace_writer *writer, const struct trace_field_def *field)
{
	struct encoder *e = encoder_of(writer);
	uint8_t *count;

	if (field->payload >= TRACE_PAYLOAD_KINDS || field->position >= TRACE_MAX_FIELDS ||
	    field->owner > TRACE_MAX_ID)
		return;
	count = trace_table_at(&e->field_counts[field->payload], field->owner, 1, &e->out.error);
	if (count && *count <= field->position)
		*count = (uint8_t)(field->position + 1);
	define(writer, TRACE_RECORD_FIELD, field);
}

uint32_t trace_writer_edge(struct trace_writer *writer, uint32_t function, const char *file,
                           uint32_t line)
{
	struct encoder *e = encoder_of(writer);

	if (e->edges > TRACE_MAX_ID) {
		output_fail(&e->out, -EOVERFLOW);
		return 0;
	}
	define(writer, TRACE_RECORD_EDGE,
	       &(struct trace_edge_def){ e->edges, function, file, line });
	return e->edges++;
}

void trace_writer_call_site(struct trace_writer *writer, uint32_t edge, const char *file,
                            uint32_t line)
{
	define(writer, TRACE_RECORD_EDGE, &(struct trace_edge_def){ edge, 0, file, line });
}
