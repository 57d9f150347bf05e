#include "cli/views/html/part.h"

#include <zlib.h>

#include "cli/base/text.h"

#define LEVEL 5

size_t part_deflate(byte_array *bytes)
{
	uLongf size = compressBound(bytes->count);
	unsigned char *deflated = xmalloc(size);

	if (compress2(deflated, &size, bytes->items, bytes->count, LEVEL) != Z_OK)
		die("out of memory");
	free(bytes->items);
	*bytes = (byte_array){ deflated, size, size };
	return (size + 2) / 3 * 4;
}

void part_write(struct out *out, const char *name, const byte_array *deflated)
{
	out_printf(out, "<script id=\"part-%s\" type=\"text/plain\">", name);
	out_base64(out, deflated->items, deflated->count);
	out_string(out, "</script>\n");
}

void out_base64(struct out *out, const unsigned char *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t count = min(size - at, (size_t)3);
		char group[] = "====";
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			group[i] = digits[bits >> (18 - 6 * i) & 63];
		out_bytes(out, group, 4);
	}
}

void json_printable(struct out *out, const char *text)
{
	char *printable = text_printable(text);

	out_json(out, printable);
	free(printable);
}

void json_number(struct out *out, const char *key, uint64_t value)
{
	out_printf(out, ",\"%s\":", key);
	out_u64(out, value);
}

void json_text(struct out *out, const char *key, const char *text)
{
	out_printf(out, ",\"%s\":", key);
	json_printable(out, text);
}

void json_array(struct out *out, const char *key)
{
	out_printf(out, ",\"%s\":[", key);
}
