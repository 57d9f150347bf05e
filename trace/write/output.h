/* The lower half of the trace writer: memory, definitions, chunks and the index. */
#ifndef TRACE_WRITE_OUTPUT_H
#define TRACE_WRITE_OUTPUT_H

#include "trace/write/table.h"
#include "trace/write/writer.h"

/* A chunk is written once a section passes its mark. The room behind holds the last addition. */
#define OUTPUT_OPS_MARK (128U << 10)
#define OUTPUT_OPS_ROOM (OUTPUT_OPS_MARK + 2 * TRACE_MAX_TEXT + 2 * TRACE_MAX_PAYLOAD)
/* Bursts look only at the operations, and add two bytes of time at most for each. */
#define OUTPUT_TIMES_MARK (256U << 10)
#define OUTPUT_TIMES_ROOM (OUTPUT_TIMES_MARK + 2 * OUTPUT_OPS_ROOM)
#define OUTPUT_RECORDS_MARK (256U << 10)
#define OUTPUT_RECORDS_ROOM (OUTPUT_RECORDS_MARK + 10 * TRACE_MAX_TEXT)
#define OUTPUT_INDEX_CHUNKS 1024

struct trace_output {
	struct trace_sink sink;
	int error;
	uint32_t sequence;
	uint64_t offset;
	size_t records_size;
	size_t indexed;
	struct {
		struct trace_index_header header;
		struct trace_chunk_header chunks[OUTPUT_INDEX_CHUNKS];
	} index;
	struct trace_crc crc;
	uint8_t records[OUTPUT_RECORDS_ROOM];
	struct {
		struct trace_chunk_header header;
		uint8_t body[OUTPUT_OPS_ROOM + OUTPUT_TIMES_ROOM +
		             2 * sizeof(struct trace_section_header)];
	} chunk;
};

struct trace_section {
	const void *data;
	size_t size;
	bool noisy;
};

void output_begin(struct trace_output *out, const struct trace_sink *sink);
void output_end(struct trace_output *out);
void output_fail(struct trace_output *out, int error);

/* @definition is the struct that the schema of @type describes. */
void output_record(struct trace_output *out, enum trace_record type, const void *definition);
void output_flush_records(struct trace_output *out);
/* Completes @header, whose type, flags and times are set, and writes the chunk. */
void output_chunk(struct trace_output *out, struct trace_chunk_header header,
                  const struct trace_section *sections, size_t count);
/* Numbers, writes and indexes a chunk that is otherwise complete. Its body follows its header. */
void output_append(struct trace_output *out, struct trace_chunk_header *chunk);

#endif
