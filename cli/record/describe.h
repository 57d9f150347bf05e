/* What a trace says about its run and the machine. */
#ifndef CLI_RECORD_DESCRIBE_H
#define CLI_RECORD_DESCRIBE_H

#include "format/session.h"
#include "format/trace_writer.h"

void describe_run(struct trace_writer *writer, const char *command, const char *options,
                  enum session_clock clock);

#endif
