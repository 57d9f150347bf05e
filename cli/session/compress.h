/* A file sink that compresses with zstd. */
#ifndef CLI_SESSION_COMPRESS_H
#define CLI_SESSION_COMPRESS_H

#include "trace/write/file.h"

void trace_file_sink_init(struct trace_file_sink *file, int fd);
/* After trace_writer_close(). Leaves the descriptor open. */
void trace_file_sink_release(struct trace_file_sink *file);

#endif
