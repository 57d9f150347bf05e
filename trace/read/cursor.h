/* Reads untrusted bytes. Past the end, or after nonsense, it gives zeros and is `bad`. */
#ifndef TRACE_READ_CURSOR_H
#define TRACE_READ_CURSOR_H

#include "trace/layout/layout.h"

/* So many zeros follow a section, for a parser that looks ahead before it checks. */
#define SECTION_PADDING 4

struct cursor {
	const uint8_t *at, *end;
	bool bad;
};

static inline uint64_t cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->bad = true;
	return 0;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	return cursor_fail(cursor);
}

static inline uint32_t cursor_up_to(struct cursor *cursor, uint32_t limit)
{
	uint64_t value = cursor_varint(cursor);

	return (uint32_t)(value > limit ? cursor_fail(cursor) : value);
}

/* A size, then that many bytes. */
static inline struct cursor cursor_bytes(struct cursor *cursor)
{
	uint64_t size = cursor_varint(cursor);

	if (size > (size_t)(cursor->end - cursor->at))
		size = cursor_fail(cursor);
	cursor->at += size;
	return (struct cursor){ cursor->at - size, cursor->at, false };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

#endif
