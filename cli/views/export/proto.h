/* Protocol buffers' wire format, as far as writing Perfetto and pprof needs it. */
#ifndef CLI_VIEWS_EXPORT_PROTO_H
#define CLI_VIEWS_EXPORT_PROTO_H

#include <stdint.h>

#include "heap/memory.h"

#define PROTO_LONGEST_VARINT 10

enum proto_wire_type {
	PROTO_VARINT = 0,
	PROTO_FIXED64 = 1,
	PROTO_BYTES = 2,
};

typedef ARRAY(uint8_t) proto_buffer;

static inline void proto_varint(proto_buffer *buffer, uint64_t value)
{
	uint8_t *at;

	array_reserve(buffer, buffer->count + PROTO_LONGEST_VARINT);
	for (at = buffer->items + buffer->count; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	buffer->count = (size_t)(at - buffer->items);
}

/* Any integer but sint32 and sint64. */
static inline void proto_number(proto_buffer *buffer, uint32_t field, uint64_t value)
{
	proto_varint(buffer, field << 3 | PROTO_VARINT);
	proto_varint(buffer, value);
}

void proto_double(proto_buffer *buffer, uint32_t field, double value);
/* Strings must be UTF-8, so @text is made printable. */
void proto_text(proto_buffer *buffer, uint32_t field, const char *text);

/* Opens a message or a packed list. Returns what proto_end() needs to close it. */
static inline size_t proto_begin(proto_buffer *buffer, uint32_t field)
{
	proto_varint(buffer, field << 3 | PROTO_BYTES);
	proto_varint(buffer, 0);
	return buffer->count;
}

void proto_end(proto_buffer *buffer, size_t start);

#endif
