/* A core dump as a source: the arena and the catalog of a program that was recording itself. */
#ifndef CLI_SESSION_RECOVER_H
#define CLI_SESSION_RECOVER_H

#include <stdbool.h>

/* Writes the trace to @output. False after a message. */
bool recover_core(const char *path, const char *output);

#endif
