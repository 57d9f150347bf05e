/* What lies behind a struct trace: its chunks and its definitions. Private to this folder. */
#ifndef TRACE_READ_FILE_H
#define TRACE_READ_FILE_H

#include "heap/map.h"
#include "trace/layout/cost.h"
#include "trace/read/cursor.h"
#include "trace/read/trace.h"

/* The most memory that a trace's definitions may take, and again its open calls. */
#ifndef TRACE_MEMORY_LIMIT
#define TRACE_MEMORY_LIMIT ((size_t)1 << 30)
#endif

struct chunk {
	struct trace_chunk_header header;
	uint64_t offset; /* of the header */
	bool after_gap;  /* chunks are missing before it */
	bool damaged;
	struct event_cost cost; /* at its start. Only version 1 has one, since it states none. */
};

struct trace_field {
	const char *name;
	uint32_t type, size, enumeration, whole, argument, late;
};

struct trace_fields {
	uint32_t count, room;
	struct trace_field items[];
};

struct outer_call {
	uint64_t anchor;
	uint32_t position;
	const struct trace_edge *edge;
};

struct enumerator {
	uint32_t enumeration;
	const char *name;
};

/* What it takes to read chunks. Each thread has its own. */
struct chunk_reader {
	ARRAY(uint8_t) stored;
	ARRAY(uint8_t) sections[2];
	struct ZSTD_DCtx_s *zstd;
};

struct trace_file {
	struct trace trace;
	int fd; /* or -1, with the bytes in memory */
	const uint8_t *memory;
	struct trace_crc crc;
	ARRAY(struct chunk) chunks;
	size_t spent;

	ARRAY(void *) blocks; /* from which definitions are cut */
	size_t block_room;
	/* Definitions: in the tables where ids are dense enough, and otherwise in the map. */
	ARRAY(void *) by_id[TRACE_RECORD_TYPES];
	struct trace_map by_sparse_id;        /* record type << 32 | id */
	struct trace_map file_names;          /* by hash */
	struct trace_map enumerators;         /* by hash */
	ARRAY(struct outer_call) outer_calls; /* by anchor and position */
	struct trace_map segments;            /* by a stack's number: the slot below it, plus 1 */
	/* Stand-ins for lost definitions. NULL if none was lost: an unknown id is then damage. */
	const struct trace_edge *unknown_edge;
	const struct trace_thread *unknown_thread;
	const struct trace_tracepoint *unknown_tracepoint;

	ARRAY(struct trace_part) parts;  /* of a joined trace, which has no chunks of its own */
	size_t part_number, other_parts; /* of one of those */

	bool in_order_only;
	struct trace_live *live; /* or NULL */
};

static inline struct trace_file *file_of(const struct trace *trace)
{
	return container_of(trace, struct trace_file, trace);
}

/* file.c */
struct trace_file *file_create(const char *name);
/* Sets the trace's error, unless it has one. */
void file_fail(struct trace_file *file, const char *format, ...) PRINTF_LIKE(2, 3);
void file_cover(struct trace_file *file, const struct trace_chunk_header *header);
/* Fails if too much memory has been spent. */
bool file_within_limit(struct trace_file *file, size_t spent);

/* chunks.c */
/* Fills file->chunks from the index or, failing that, from the file itself. */
void chunks_find(struct trace_file *file);
/* Checks the chunk, and gives its first @count sections. */
bool chunk_read(const struct trace_file *file, struct chunk_reader *reader,
                const struct chunk *chunk, struct cursor *sections, size_t count);
void chunk_reader_free(struct chunk_reader *reader);

/* records.c */
/* @definition is the struct that the schema of @type describes. */
void records_add(struct trace_file *file, uint64_t type, const void *definition);
bool records_parse(struct trace_file *file, struct cursor records);
void records_lost(struct trace_file *file);
void records_finish(struct trace_file *file);
void records_free(struct trace_file *file);
/* The struct trace_NAME with that id, or NULL. */
void *definition_find(const struct trace_file *file, enum trace_record type, uint64_t id);
const char *enumerator_name(const struct trace_file *file, uint32_t enumeration, uint64_t value);
/* The calls that were running at @anchor, innermost first. */
size_t outer_calls_at(const struct trace_file *file, uint64_t anchor,
                      const struct outer_call **calls);

/* version1.c: what later versions say outright. */
bool version1_is_overwritten(const struct trace_note_def *note);
void version1_finish(struct trace_file *file);

/* values.c */
struct parsed_payload {
	uint64_t owner;
	uint32_t count;
	uint64_t words[TRACE_MAX_FIELDS];
	struct cursor text;
};

void payload_parse(struct cursor *cursor, struct trace_history *history, enum trace_payload kind,
                   struct parsed_payload *payload);
/*
 * Moves out of @result what stands in for arguments. Returns @arguments, which may be NULL, with
 * those of them that it lacks, in one allocation; or NULL if there are none.
 */
struct trace_values *values_complete(const struct trace_values *arguments,
                                     struct trace_values *result);
/* One allocation. @fields may be NULL. */
struct trace_values *payload_values(const struct trace_file *file,
                                    const struct parsed_payload *payload,
                                    const struct trace_fields *fields);

/* join.c */
int join_read(struct trace_file *file, const struct trace_filter *filter,
              const struct trace_visitor *visitor);

/* live.c */
void live_free(struct trace_live *live);

#endif
