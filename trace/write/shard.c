/* Writers that add to another's trace, each for stacks of its own. */
#include "trace/write/encoder.h"

void trace_writer_pause(struct trace_writer *writer)
{
	struct encoder *e = encoder_of(writer);

	trace_writer_switch(writer, NULL, 0);
	/* The file's first chunk of events has to be a key chunk. */
	if (e->whole == e && !e->written)
		encoder_make_room(e);
	encoder_end_chunk(e);
}

void trace_shard_begin(struct trace_writer *shard, struct trace_writer *writer)
{
	struct encoder *e = encoder_of(shard);

	e->whole = encoder_of(writer);
	e->next_key = UINT64_MAX;
	trace_writer_event_cost(shard, e->whole->cost);
}

void trace_shard_end(struct trace_writer *shard)
{
	struct encoder *e = encoder_of(shard), *whole = e->whole;

	whole->written += e->written;
	whole->lost += e->lost;
	e->written = e->lost = 0;
	TAILQ_CONCAT(&whole->numbered, &e->numbered, by_number);
	if (e->out.error)
		output_fail(&whole->out, e->out.error);
}

void trace_writer_append(struct trace_writer *writer, struct trace_chunk_header *chunk)
{
	output_append(&encoder_of(writer)->out, chunk);
}
