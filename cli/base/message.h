/*
 * What the command says on standard error, and how it ends.
 *
 * A message tells what happened, to what, and what to do next. It needs no final newline, and
 * further lines are indented. Control characters in it are shown as escapes. %m works.
 */
#ifndef CLI_BASE_MESSAGE_H
#define CLI_BASE_MESSAGE_H

#include <stdlib.h>

#include "common/macros.h"

#define EXIT_USAGE 2

/* These keep errno. */
void print_error(const char *format, ...) PRINTF_LIKE(1, 2);
void print_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void print_notice(const char *format, ...) PRINTF_LIKE(1, 2);

/* Prints an error and exits with status 1. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);

/* Prints an error, points to the running command's --help and exits with status 2. */
_Noreturn void die_usage(const char *format, ...) PRINTF_LIKE(1, 2);

void message_set_command(const char *name);

#endif
