/* A trace that is decoded as its bytes arrive. */
#include <string.h>

#include "trace/read/decoder.h"

#define HEADER_SIZE sizeof(struct trace_chunk_header)

struct trace_stream {
	struct decoder decoder;
	ARRAY(uint8_t) pending;
	uint32_t sequence;
	bool ended, failed;
};

struct trace *trace_stream_begin(const char *name, const struct trace_visitor *visitor)
{
	struct trace_file *file = file_create(name);

	file->stream = xcalloc(1, sizeof(*file->stream));
	decoder_init(&file->stream->decoder, file, NULL, visitor);
	return &file->trace;
}

static void note_damage(struct trace_file *file)
{
	file->trace.damaged_chunks++;
	records_lost(file);
	decoder_release(&file->stream->decoder, RELEASE_LOST);
}

static void take_chunk(struct trace_file *file, const struct trace_chunk_header *header,
                       const uint8_t *body)
{
	struct trace_stream *stream = file->stream;
	struct chunk_reader *reader = &stream->decoder.reader;
	struct cursor sections[2];
	bool good = true;

	if (header->sequence != stream->sequence)
		note_damage(file);
	stream->sequence = header->sequence + 1;
	file_cover(file, header);
	if (header->type == TRACE_CHUNK_DEFINITIONS)
		good = chunk_unpack(file, reader, header, body, sections, 1) &&
		       records_parse(file, sections[0]);
	else if (header->type == TRACE_CHUNK_EVENTS)
		good = chunk_unpack(file, reader, header, body, sections, 2) &&
		       decoder_run(&stream->decoder, header, sections);
	else if (header->type == TRACE_CHUNK_END)
		stream->ended = true;
	if (!good)
		note_damage(file);
	stream->failed = !file_within_limit(file, max(file->spent, stream->decoder.spent));
}

/* Returns how many of the bytes it is done with, or 0 if it needs more. */
static size_t take(struct trace_file *file, const uint8_t *bytes, size_t size)
{
	struct trace_chunk_header header;

	if (!file->trace.version) {
		if (size < sizeof(struct trace_file_header))
			return 0;
		file->stream->failed = !file_check_header(file, bytes, size);
		return sizeof(struct trace_file_header);
	}
	if (size < HEADER_SIZE)
		return 0;
	memcpy(&header, bytes, HEADER_SIZE);
	if (!chunk_header_is_valid(file, &header))
		return 1;
	if (size - HEADER_SIZE < header.size)
		return 0;
	take_chunk(file, &header, bytes + HEADER_SIZE);
	return HEADER_SIZE + header.size;
}

int trace_stream_feed(struct trace *trace, const void *data, size_t size)
{
	struct trace_file *file = file_of(trace);
	struct trace_stream *stream = file->stream;
	size_t done = 0, taken = 1;

	if (stream->failed)
		return -1;
	array_reserve(&stream->pending, stream->pending.count + size);
	memcpy(stream->pending.items + stream->pending.count, data, size);
	stream->pending.count += size;
	trace->size += size;
	for (; taken && !stream->failed; done += taken)
		taken = take(file, stream->pending.items + done, stream->pending.count - done);
	stream->pending.count -= done;
	if (done)
		memmove(stream->pending.items, stream->pending.items + done, stream->pending.count);
	return stream->failed ? -1 : 0;
}

void trace_stream_end(struct trace *trace)
{
	struct trace_file *file = file_of(trace);
	struct decoder *decoder = &file->stream->decoder;

	decoder_release(decoder, RELEASE_UNFINISHED);
	trace->cut = !file->stream->ended;
	trace->showed_nothing = !decoder->showed;
}

void stream_free(struct trace_stream *stream)
{
	stream->decoder.visitor = (struct trace_visitor){ 0 };
	decoder_release(&stream->decoder, RELEASE_PAUSED);
	decoder_free(&stream->decoder);
	array_free(&stream->pending);
	free(stream);
}
