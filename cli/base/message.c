#include "cli/base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/terminal.h"
#include "cli/base/text.h"

static const char *command_name;

void message_set_command(const char *name)
{
	command_name = name;
}

PRINTF_LIKE(3, 0)
static void say(enum style style, const char *label, const char *format, va_list args)
{
	int saved = errno;
	char *text, *rest;
	bool colour;

	if (vasprintf(&text, format, args) < 0) {
		fputs("latent: error: out of memory\n", stderr);
		_exit(EXIT_FAILURE);
	}
	progress_clear();
	colour = *label && terminal_has_colour(STDERR_FILENO);
	rest = text;
	for (bool first = true; rest && (first || *rest); first = false) {
		char *line = text_printable(strsep(&rest, "\n"));

		/* One write for each line, as a traced program may share the stream. */
		if (first)
			fprintf(stderr, "latent: %s%s%s%s\n", colour ? style_code(style) : "",
			        label, colour ? style_code(STYLE_PLAIN) : "", line);
		else
			fprintf(stderr, "  %s\n", line);
		free(line);
	}
	free(text);
	errno = saved;
}

#define SAY(style, label, format)                \
	do {                                     \
		va_list args;                    \
		va_start(args, format);          \
		say(style, label, format, args); \
		va_end(args);                    \
	} while (0)

void print_error(const char *format, ...)
{
	SAY(STYLE_RED, "error: ", format);
}

void print_warning(const char *format, ...)
{
	SAY(STYLE_YELLOW, "warning: ", format);
}

void print_notice(const char *format, ...)
{
	SAY(STYLE_PLAIN, "", format);
}

void die(const char *format, ...)
{
	SAY(STYLE_RED, "error: ", format);
	exit(EXIT_FAILURE);
}

void die_usage(const char *format, ...)
{
	SAY(STYLE_RED, "error: ", format);
	if (command_name)
		fprintf(stderr, "See 'latent %s --help'.\n", command_name);
	else
		fputs("See 'latent --help'.\n", stderr);
	exit(EXIT_USAGE);
}
