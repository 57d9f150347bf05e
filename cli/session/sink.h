/* The command's side of a trace writer: malloc, zstd and a file descriptor. */
#ifndef CLI_SESSION_SINK_H
#define CLI_SESSION_SINK_H

#include "trace/write/writer.h"

struct trace_file_sink {
	struct trace_sink sink; /* for trace_writer_create() */
	int fd;
	uint64_t size; /* written so far */
	struct ZSTD_CCtx_s *zstd;
};

void trace_file_sink_init(struct trace_file_sink *file, int fd);
/* Copies all that was written to @fd, goes on there and closes the old one. 0 or -errno. */
int trace_file_sink_move(struct trace_file_sink *file, int fd);
/* After trace_writer_close(). Leaves the descriptor open. */
void trace_file_sink_release(struct trace_file_sink *file);

#endif
