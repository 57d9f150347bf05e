/* The programs that traced processes started, and that could not be followed. */
#ifndef CLI_SESSION_UNTRACED_H
#define CLI_SESSION_UNTRACED_H

#include "abi/session.h"
#include "trace/write/writer.h"

/* Tells the trace of all of them, and the user of the first few. */
void untraced_tell(const struct session *header, struct trace_writer *writer);

#endif
