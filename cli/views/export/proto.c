#include "cli/views/export/proto.h"

#include <endian.h>
#include <string.h>

#include "cli/base/text.h"

static void append(proto_buffer *buffer, const void *bytes, size_t size)
{
	array_reserve(buffer, buffer->count + size);
	memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

void proto_double(proto_buffer *buffer, uint32_t field, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	bits = htole64(bits);
	proto_varint(buffer, field << 3 | PROTO_FIXED64);
	append(buffer, &bits, sizeof(bits));
}

void proto_text(proto_buffer *buffer, uint32_t field, const char *text)
{
	char *printable = text_printable(text);
	size_t start = proto_begin(buffer, field);

	append(buffer, printable, strlen(printable));
	proto_end(buffer, start);
	free(printable);
}

/* One byte was left for the length, which is enough for nearly every message. */
void proto_end(proto_buffer *buffer, size_t start)
{
	size_t size = buffer->count - start, extra = 0;

	for (size_t rest = size >> 7; rest; rest >>= 7)
		extra++;
	if (extra) {
		array_reserve(buffer, buffer->count + extra);
		memmove(buffer->items + start + extra, buffer->items + start, size);
	}
	buffer->count = start - 1;
	proto_varint(buffer, size);
	buffer->count += size;
}
