#include "cli/base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static const char *command_name;

void message_set_command(const char *name)
{
	command_name = name;
}

PRINTF_LIKE(2, 0) static void say(const char *label, const char *format, va_list args)
{
	int saved = errno;

	fprintf(stderr, "latent: %s", label);
	errno = saved;
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	errno = saved;
}

#define SAY(label, format)                \
	do {                              \
		va_list args;             \
		va_start(args, format);   \
		say(label, format, args); \
		va_end(args);             \
	} while (0)

void print_error(const char *format, ...)
{
	SAY("error: ", format);
}

void print_warning(const char *format, ...)
{
	SAY("warning: ", format);
}

void print_notice(const char *format, ...)
{
	SAY("", format);
}

void die(const char *format, ...)
{
	SAY("error: ", format);
	exit(EXIT_FAILURE);
}

void die_usage(const char *format, ...)
{
	SAY("error: ", format);
	if (command_name)
		fprintf(stderr, "See 'latent %s --help'.\n", command_name);
	else
		fputs("See 'latent --help'.\n", stderr);
	exit(EXIT_USAGE);
}
