#include "cli/base/out.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/base/text.h"
#include "heap/memory.h"

/* A name is not shortened below this, even if the line then wraps. */
#define SHORTEST_NAME 24

static void ignore(int number)
{
	(void)number;
}

struct out *out_create(const char *path, const char *const *inputs)
{
	struct out *out = xcalloc(1, sizeof(*out));

	if (!outfile_open(&out->file, path ?: "-", inputs, OUTFILE_OTHER))
		exit(EXIT_FAILURE);
	/* Makes write() fail instead. Unlike SIG_IGN, a handler does not pass on to the pager. */
	signal(SIGPIPE, ignore);
	signal(SIGXFSZ, ignore);
	out->cursor = out->buffer;
	out->width = terminal_width(out->file.fd);
	out->colour = terminal_has_colour(out->file.fd);
	return out;
}

struct out *out_stdout(void)
{
	return out_create(NULL, NULL);
}

struct out *out_paged(void)
{
	struct out *out = out_stdout();

	out->paged = true;
	return out;
}

struct out *out_memory(byte_array *memory)
{
	struct out *out = xcalloc(1, sizeof(*out));

	out->cursor = out->buffer;
	out->memory = memory;
	return out;
}

static void write_all(struct out *out, const char *bytes, size_t size)
{
	out->flushed += size;
	if (out->memory) {
		array_reserve(out->memory, out->memory->count + size);
		memcpy(out->memory->items + out->memory->count, bytes, size);
		out->memory->count += size;
		return;
	}
	/* The pager starts with the first output, so the progress bar has the screen until then. */
	if (size && !out->file.regular) {
		progress_disable();
		if (out->paged)
			pager_start();
		out->paged = false;
	}
	while (size) {
		ssize_t written = write(out->file.fd, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= (size_t)written;
		} else if (errno == EPIPE) {
			exit(out->status);
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = out->file.fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			die("cannot write %s: %m", out->file.name);
		}
	}
}

static void flush(struct out *out)
{
	write_all(out, out->buffer, (size_t)(out->cursor - out->buffer));
	out->cursor = out->buffer;
}

void out_close(struct out *out)
{
	flush(out);
	progress_clear();
	if (!out->memory && !outfile_commit(&out->file))
		exit(EXIT_FAILURE);
	free(out);
}

void out_long_bytes(struct out *out, const void *bytes, size_t size)
{
	flush(out);
	if (size < OUT_BUFFER_SIZE)
		out->cursor = mempcpy(out->cursor, bytes, size);
	else
		write_all(out, bytes, size);
}

void out_printf(struct out *out, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vsnprintf(out->cursor, out_room(out), format, args);
	va_end(args);
	if (length >= 0 && (size_t)length < out_room(out)) {
		out->cursor += length;
		return;
	}
	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		die("out of memory");
	out_bytes(out, text, (size_t)length);
	free(text);
}

void out_u64(struct out *out, uint64_t value)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	out_bytes(out, first, (size_t)(end - first));
}

void out_spaces(struct out *out, size_t count)
{
	while (count) {
		size_t part = min(count, (size_t)OUT_BUFFER_SIZE);

		if (part > out_room(out))
			flush(out);
		memset(out->cursor, ' ', part);
		out->cursor += part;
		count -= part;
	}
}

static void pad(struct out *out, const char *text, size_t width)
{
	out_spaces(out, width - min(width, text_width(text)));
}

void out_left(struct out *out, const char *text, size_t width)
{
	out_string(out, text);
	pad(out, text, width);
}

void out_right(struct out *out, const char *text, size_t width)
{
	pad(out, text, width);
	out_string(out, text);
}

void out_text(struct out *out, const char *text)
{
	char *printable = text_printable(text);

	out_string(out, printable);
	free(printable);
}

void out_name(struct out *out, const char *name, size_t used)
{
	size_t room = max(out->width, used + SHORTEST_NAME) - used;
	char *text = text_shorten(name, out->width ? room : 0);

	out_string(out, text);
	free(text);
}

static size_t plain_json_length(const char *text, size_t size)
{
	size_t length = 0;

	for (; length < size; length++) {
		uint8_t c = (uint8_t)text[length];

		if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<')
			break;
	}
	return length;
}

void out_json(struct out *out, const char *text)
{
	out_json_sized(out, text, strlen(text));
}

void out_json_sized(struct out *out, const char *text, size_t size)
{
	out_char(out, '"');
	while (size) {
		size_t length = plain_json_length(text, size);
		uint32_t code;

		if (length) {
			out_bytes(out, text, length);
			text += length;
			size -= length;
			continue;
		}
		length = utf8_decode(text, size, &code);
		if (!length) {
			out_string(out, UTF8_REPLACEMENT);
			length = 1;
		} else if (code == '"' || code == '\\') {
			out_bytes(out, (char[]){ '\\', *text }, 2);
		} else if (is_control(code) ||
		           (code == '<' && size > 1 && (text[1] == '/' || text[1] == '!'))) {
			/* Only "</" and "<!" can end or derail a script element. */
			out_printf(out, "\\u%04x", code);
		} else {
			out_bytes(out, text, length);
		}
		text += length;
		size -= length;
	}
	out_char(out, '"');
}

static void write_cell(struct out *out, const char *text, bool quoted)
{
	char *cell = text_printable(text);
	char first = cell[strspn(cell, " ")];

	if (quoted)
		out_char(out, '"');
	if (first && strchr("=+-@", first))
		out_char(out, '\'');
	for (const char *at = cell; *at; at++) {
		if (*at == '"')
			out_char(out, '"');
		out_char(out, *at);
	}
	if (quoted)
		out_char(out, '"');
	free(cell);
}

void out_csv(struct out *out, const char *text)
{
	/* Semicolons separate cells where the decimal sign is a comma. */
	write_cell(out, text, strpbrk(text, "\",;"));
}

void out_csv_quoted(struct out *out, const char *text)
{
	write_cell(out, text, true);
}

int stdout_finish(int status)
{
	progress_clear();
	if ((!fflush(stdout) && !ferror(stdout)) || errno == EPIPE)
		return status;
	print_error("cannot write standard output: %m");
	return status ?: EXIT_FAILURE;
}
