#include "cli/session/sink.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include <zstd.h>

static int write_all(void *context, const void *data, size_t size)
{
	struct trace_file_sink *file = context;

	for (size_t done = 0; done < size;) {
		ssize_t written = write(file->fd, (const char *)data + done, size - done);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? -errno : -ENOSPC;
		done += (size_t)written;
		file->size += (size_t)written;
	}
	return 0;
}

static void *resize(void *context, void *memory, size_t old_size, size_t size)
{
	(void)context;
	(void)old_size;
	if (size)
		return realloc(memory, size);
	free(memory);
	return NULL;
}

/*
 * Noisy data gains from Huffman coding alone. The fastest level hardly looks for repeats, but has
 * to be told to code what is left; a libzstd that cannot be told gets the usual level.
 */
static size_t compress(void *context, void *out, size_t room, const void *data, size_t size,
                       bool noisy)
{
	struct trace_file_sink *file = context;
	bool codes =
		!ZSTD_isError(ZSTD_CCtx_setParameter(file->zstd, ZSTD_c_literalCompressionMode, 1));
	size_t stored;

	ZSTD_CCtx_setParameter(file->zstd, ZSTD_c_compressionLevel,
	                       noisy && codes ? ZSTD_minCLevel() : 1);
	stored = ZSTD_compress2(file->zstd, out, room, data, size);
	if (!ZSTD_isError(stored))
		return stored;
	ZSTD_CCtx_reset(file->zstd, ZSTD_reset_session_only);
	return 0;
}

void trace_file_sink_init(struct trace_file_sink *file, int fd)
{
	*file = (struct trace_file_sink){ .fd = fd, .zstd = ZSTD_createCCtx() };
	file->sink = (struct trace_sink){ file, write_all, resize, file->zstd ? compress : NULL };
}

int trace_file_sink_move(struct trace_file_sink *file, int fd)
{
	uint64_t size = file->size;
	int old = file->fd, error = 0;
	char buffer[16384];

	file->fd = fd;
	for (file->size = 0; file->size < size && !error;) {
		ssize_t got =
			pread(old, buffer, (size_t)min(size - file->size, (uint64_t)sizeof(buffer)),
		              (off_t)file->size);

		error = got > 0 ? write_all(file, buffer, (size_t)got) : -EIO;
	}
	close(old);
	return error;
}

void trace_file_sink_release(struct trace_file_sink *file)
{
	ZSTD_freeCCtx(file->zstd);
	file->zstd = NULL;
}
