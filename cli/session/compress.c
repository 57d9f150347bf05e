#include "cli/session/compress.h"

#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include <zstd.h>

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
	trace_file_sink_plain(file, fd);
	file->zstd = ZSTD_createCCtx();
	file->sink.compress = file->zstd ? compress : NULL;
}

void trace_file_sink_release(struct trace_file_sink *file)
{
	ZSTD_freeCCtx(file->zstd);
	file->zstd = NULL;
}
