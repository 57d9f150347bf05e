/* A trace writer's way to a file descriptor. */
#ifndef TRACE_WRITE_FILE_H
#define TRACE_WRITE_FILE_H

#include "trace/write/writer.h"

struct trace_file_sink {
	struct trace_sink sink; /* for trace_writer_create() */
	int fd;
	uint64_t size;            /* written so far */
	struct ZSTD_CCtx_s *zstd; /* only in the command */
};

/* It does not compress. */
void trace_file_sink_plain(struct trace_file_sink *file, int fd);

#endif
