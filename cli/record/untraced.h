/* The programs that traced processes started, and that could not be followed. */
#ifndef CLI_RECORD_UNTRACED_H
#define CLI_RECORD_UNTRACED_H

#include "format/session.h"
#include "format/trace_writer.h"

/* Tells the trace of all of them, and the user of the first few. */
void untraced_tell(const struct session *header, struct trace_writer *writer);

#endif
