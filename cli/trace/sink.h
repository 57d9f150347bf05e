/* The command's side of a trace writer: malloc, zstd and a file descriptor. */
#ifndef CLI_TRACE_SINK_H
#define CLI_TRACE_SINK_H

#include "format/trace_writer.h"

struct trace_file_sink {
	struct trace_sink sink; /* for trace_writer_create() */
	int fd;
	uint64_t size; /* written so far */
	struct ZSTD_CCtx_s *zstd;
};

void trace_file_sink_init(struct trace_file_sink *file, int fd);
/* Copies what has been written to @fd, and goes on there. Closes the old one. 0 or a negative
 * errno. */
int trace_file_sink_move(struct trace_file_sink *file, int fd);
/* After trace_writer_close(). Leaves the descriptor open. */
void trace_file_sink_release(struct trace_file_sink *file);

#endif
