/*
 * Buffered output to standard output or to a file.
 *
 * No call fails: a write error is reported and ends the command with status 1, and a closed pipe
 * ends it quietly. Do not mix it with stdio on the same stream.
 */
#ifndef CLI_BASE_OUT_H
#define CLI_BASE_OUT_H

#include <string.h>

#include "cli/base/message.h"
#include "cli/base/outfile.h"
#include "cli/base/terminal.h"
#include "common/macros.h"
#include "heap/memory.h"

#define OUT_BUFFER_SIZE 65536

struct out {
	char *cursor;
	size_t width; /* the terminal's columns, or 0: only a terminal gets names shortened */
	uint64_t flushed;
	int status; /* to exit with, if the reader of a pipe goes away */
	bool colour;
	bool paged;
	struct outfile file;
	byte_array *memory; /* takes the place of the file */
	char buffer[OUT_BUFFER_SIZE];
};

struct out *out_stdout(void);
/* Standard output, through a pager if it is a terminal. */
struct out *out_paged(void);
/*
 * Standard output if @path is NULL or "-", and else a file as in outfile.h. @inputs, which may be
 * NULL, ends with NULL. Exits if the file cannot be made.
 */
struct out *out_create(const char *path, const char *const *inputs);
/* Appends to @memory, which is whole after out_close(). */
struct out *out_memory(byte_array *memory);
/* Flushes, puts a file in its place and frees @out. */
void out_close(struct out *out);

void out_long_bytes(struct out *out, const void *bytes, size_t size);

static inline size_t out_room(const struct out *out)
{
	return (size_t)(out->buffer + OUT_BUFFER_SIZE - out->cursor);
}

/* How many bytes have been given to @out. */
static inline uint64_t out_position(const struct out *out)
{
	return out->flushed + OUT_BUFFER_SIZE - out_room(out);
}

static inline void out_bytes(struct out *out, const void *bytes, size_t size)
{
	if (unlikely(size > out_room(out))) {
		out_long_bytes(out, bytes, size);
		return;
	}
	memcpy(out->cursor, bytes, size);
	out->cursor += size;
}

static inline void out_char(struct out *out, char c)
{
	out_bytes(out, &c, 1);
}

/* For the command's own words. Text from a trace goes through one of the escaping forms below. */
static inline void out_string(struct out *out, const char *text)
{
	out_bytes(out, text, strlen(text));
}

void out_printf(struct out *out, const char *format, ...) PRINTF_LIKE(2, 3);
void out_u64(struct out *out, uint64_t value);
void out_spaces(struct out *out, size_t count);
/* Pads printable @text to @width columns. */
void out_left(struct out *out, const char *text, size_t width);
void out_right(struct out *out, const char *text, size_t width);

/* Does nothing without colour. */
static inline void out_style(struct out *out, enum style style)
{
	if (out->colour)
		out_string(out, style_code(style));
}

/* For people: control characters and invalid bytes are spelled \xNN. */
void out_text(struct out *out, const char *text);
/* Likewise, and on a terminal shortened to what is left of a line after @used columns. */
void out_name(struct out *out, const char *name, size_t used);
/* A JSON string with its quotes, safe inside an HTML script too. Invalid bytes become U+FFFD. */
void out_json(struct out *out, const char *text);
void out_json_sized(struct out *out, const char *text, size_t size);
/* A CSV cell, quoted if need be. What a spreadsheet would take for a formula gets a leading '. */
void out_csv(struct out *out, const char *text);
/* Always in quotes, for readers that tell text from numbers by that. */
void out_csv_quoted(struct out *out, const char *text);

/* For main(): returns @status, or 1 after a message if stdio could not write standard output. */
int stdout_finish(int status);

#endif
