/* A part of the page's data: deflated, in base64, in an element of its own. */
#ifndef CLI_VIEWS_HTML_PART_H
#define CLI_VIEWS_HTML_PART_H

#include "cli/base/out.h"

/* Replaces @bytes with their zlib stream, and returns the room that this takes in the page. */
size_t part_deflate(byte_array *bytes);
void part_write(struct out *out, const char *name, const byte_array *deflated);

void out_base64(struct out *out, const unsigned char *bytes, size_t size);

/* A JSON string that reads as @text does on a terminal. */
void json_printable(struct out *out, const char *text);

/* Each writes a member of a JSON object that already has one. */
void json_number(struct out *out, const char *key, uint64_t value);
void json_text(struct out *out, const char *key, const char *text);
/* Leaves an array open. */
void json_array(struct out *out, const char *key);

/* What goes before item @index of an array. */
static inline void json_item(struct out *out, size_t index)
{
	if (index)
		out_char(out, ',');
}

#endif
