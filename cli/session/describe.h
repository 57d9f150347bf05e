/* What a trace says about its run and the machine. */
#ifndef CLI_SESSION_DESCRIBE_H
#define CLI_SESSION_DESCRIBE_H

#include "abi/session.h"
#include "trace/write/writer.h"

void describe_run(struct trace_writer *writer, const char *command, const char *options,
                  enum session_clock clock);

#endif
