/* The bytes of a trace file, for its writer and its decoder. See docs/trace-format.md. */
#ifndef TRACE_LAYOUT_LAYOUT_H
#define TRACE_LAYOUT_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace/format.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "traces are little-endian");

#define TRACE_MAGIC UINT64_C(0x0a544e4554414c89) /* "\x89LATENT\n" */
#define TRACE_CHUNK_MARKER 0x4b48438cU           /* "\x8cCHK" */

#define TRACE_MAX_SECTION (2U << 20) /* decompressed */
#define TRACE_MAX_CHUNK (4U << 20)

struct trace_file_header {
	uint64_t magic;
	uint32_t version;
	uint32_t reserved;
};

enum trace_chunk_type {
	TRACE_CHUNK_DEFINITIONS = 1,
	TRACE_CHUNK_EVENTS,
	TRACE_CHUNK_INDEX,
	TRACE_CHUNK_END,
};

/* A chunk of events that starts by restating every stack, and so needs no earlier one. */
#define TRACE_CHUNK_KEY 1U

struct trace_chunk_header {
	uint32_t marker;
	uint16_t type;
	uint16_t flags;
	uint32_t sequence;
	uint32_t size;     /* of the body, which follows */
	uint64_t first_ns; /* bounds of the events' times; first > last if there are none */
	uint64_t last_ns;
	uint32_t body_crc;
	uint32_t header_crc; /* of the bytes before it */
};

enum trace_codec {
	TRACE_CODEC_PLAIN,
	TRACE_CODEC_ZSTD,
};

/* The body of a chunk of definitions or events is a row of sections. */
struct trace_section_header {
	uint32_t codec;
	uint32_t size;
	uint32_t stored_size;
};

/* The body of an index is this, then the headers of the chunks since the previous index. */
struct trace_index_header {
	uint64_t previous; /* its offset, or 0 */
};

struct trace_end_body {
	uint64_t index; /* the offset of the last one */
};

/* Operations in the first section of a chunk of events. Their times are in the second. */
enum trace_op {
	/* Up to TRACE_END_LOST, an enum trace_end: the innermost call ends. Timed. */
	TRACE_OP_TAIL = 6,    /* an entry by a tail call: edge; timed */
	TRACE_OP_UNTIMED,     /* edge; timed */
	TRACE_OP_PARTIAL,     /* edge; timed */
	TRACE_OP_OUTER_EXIT,  /* enum trace_end; timed */
	TRACE_OP_ANCHOR,      /* anchor; timed */
	TRACE_OP_SUSPENDED,   /* for how long, until now; timed */
	TRACE_OP_LOST,        /* count; timed */
	TRACE_OP_MARK,        /* size, bytes; timed */
	TRACE_OP_TRACEPOINT,  /* payload; timed */
	TRACE_OP_ARGUMENTS,   /* payload */
	TRACE_OP_RESULT,      /* payload */
	TRACE_OP_OFF_CPU,     /* thread, flags, start, duration */
	TRACE_OP_SWITCH,      /* slot, thread */
	TRACE_OP_STACK,       /* slot, number, kind, thread */
	TRACE_OP_STACK_END,   /* slot */
	TRACE_OP_STATE,       /* slot, number, kind, thread, time, anchor, its time, outer exits */
	TRACE_OP_STATE_FRAME, /* edge << 2 | TRACE_FRAME_*, thread, start (from the frame before) */
	TRACE_OP_STATE_END,
	TRACE_OP_EXTENSION, /* kind, size, bytes: skipped by readers that do not know the kind */
	TRACE_OP_ENTER,     /* plus the edge; timed */
};

/* Their bytes are varints. */
enum trace_extension {
	TRACE_EXTENSION_EVENT_COST = 1, /* a struct event_cost, from here to the next key chunk */
	TRACE_EXTENSION_OVERHEAD,       /* nanoseconds that recording took before the next event */
	/* edge, depth, TRACE_FRAME_TAIL, untimed, overhead, parked, and pairs of calls and time */
	TRACE_EXTENSION_FOLD,
	TRACE_EXTENSION_GROUP, /* the folds so far lie in so long before the next TRACE_OP_SUSPENDED
	                        */
};

#define TRACE_FRAME_PARTIAL 1U
#define TRACE_FRAME_TAIL 2U
#define TRACE_FRAME_FLAG_BITS 2

#define TRACE_OFF_CPU_PREEMPTED 1U
#define TRACE_OFF_CPU_IN_PLACE 2U /* it fell after the current stack's latest event */

/*
 * A payload's words are stored as changes from the last that used its row.
 * Each chunk starts at 0.
 */
struct trace_history {
	uint64_t rows[64][TRACE_MAX_FIELDS];
};

static inline uint64_t *trace_history_row(struct trace_history *history, enum trace_payload kind,
                                          uint64_t owner)
{
	return history->rows[(owner * TRACE_PAYLOAD_KINDS + kind) % 64];
}

enum trace_record {
	TRACE_RECORD_RUN = 1,
	TRACE_RECORD_MODULE,
	TRACE_RECORD_FUNCTION,
	TRACE_RECORD_EDGE,
	TRACE_RECORD_PROCESS,
	TRACE_RECORD_THREAD,
	TRACE_RECORD_TRACEPOINT,
	TRACE_RECORD_FIELD,
	TRACE_RECORD_ENUMERATOR,
	TRACE_RECORD_NOTE,
	TRACE_RECORD_OUTER,
	TRACE_RECORD_SEGMENT,
	TRACE_RECORD_TYPES
};

/* A call that was running at an anchor, as its exit showed later. */
struct trace_outer_def {
	uint64_t anchor;
	uint32_t position; /* from 0, innermost first */
	uint32_t edge;
};

/* A stack that, as its end showed, only went on with the calls of another. */
struct trace_segment_def {
	uint64_t stack; /* its number */
	uint32_t below; /* the other's slot */
};

/* Where an attribute of a record lies in its struct. Its tag is its place in the schema. */
struct trace_attribute {
	uint8_t offset;
	uint8_t width; /* of a number; 0 for text */
};

struct trace_schema {
	const struct trace_attribute *attributes;
	size_t count;
};

extern const struct trace_schema trace_schemas[TRACE_RECORD_TYPES];

/* CRC-32 as in zlib. */
struct trace_crc {
	uint32_t table[8][256];
};

void trace_crc_init(struct trace_crc *crc);
uint32_t trace_crc(const struct trace_crc *crc, const void *data, size_t size);

static inline uint8_t *trace_put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

#define TRACE_SHORT_VARINT (1U << 14)

/*
 * A value under TRACE_SHORT_VARINT, in two bytes even if one would do. Compression takes the spare
 * byte out again, and neither writer nor reader has to wait for one value to find the next.
 */
static inline uint8_t *trace_put_short_varint(uint8_t *out, uint32_t value)
{
	uint16_t bytes = (uint16_t)(value + (value & ~0x7fU) + 0x80);

	__builtin_memcpy(out, &bytes, sizeof(bytes));
	return out + sizeof(bytes);
}

static inline uint64_t trace_zigzag(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t trace_unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

#endif
