#include "trace/write/output.h"

#include <string.h>

void output_fail(struct trace_output *out, int error)
{
	if (!out->error)
		out->error = error;
}

static void write_bytes(struct trace_output *out, const void *data, size_t size)
{
	if (!out->error && out->sink.write)
		out->error = out->sink.write(out->sink.context, data, size);
	out->offset += size;
}

/* Completes the header of the chunk whose body is in place, up to @end, but for its number. */
static struct trace_chunk_header *seal(struct trace_output *out, struct trace_chunk_header header,
                                       const uint8_t *end)
{
	header.marker = TRACE_CHUNK_MARKER;
	header.size = (uint32_t)(end - out->chunk.body);
	header.body_crc = trace_crc(&out->crc, out->chunk.body, header.size);
	out->chunk.header = header;
	return (void *)&out->chunk;
}

static void write_chunk(struct trace_output *out, struct trace_chunk_header *chunk)
{
	chunk->sequence = out->sequence++;
	chunk->header_crc =
		trace_crc(&out->crc, chunk, offsetof(struct trace_chunk_header, header_crc));
	write_bytes(out, chunk, sizeof(*chunk) + chunk->size);
}

static struct trace_chunk_header timeless(enum trace_chunk_type type)
{
	return (struct trace_chunk_header){ .type = (uint16_t)type, .first_ns = UINT64_MAX };
}

static void write_index(struct trace_output *out)
{
	struct trace_chunk_header header = timeless(TRACE_CHUNK_INDEX);
	size_t size = sizeof(out->index.header) + out->indexed * sizeof(header);
	uint64_t offset = out->offset;

	write_chunk(out, seal(out, header, mempcpy(out->chunk.body, &out->index, size)));
	out->index.header.previous = offset;
	out->indexed = 0;
}

static uint8_t *put_section(const struct trace_sink *sink, uint8_t *at,
                            const struct trace_section *section)
{
	struct trace_section_header header = { TRACE_CODEC_ZSTD, (uint32_t)section->size, 0 };
	uint8_t *data = at + sizeof(header);

	if (sink->compress)
		header.stored_size =
			(uint32_t)sink->compress(sink->context, data, section->size, section->data,
		                                 section->size, section->noisy);
	if (!header.stored_size) {
		header.codec = TRACE_CODEC_PLAIN;
		header.stored_size = header.size;
		memcpy(data, section->data, section->size);
	}
	memcpy(at, &header, sizeof(header));
	return data + header.stored_size;
}

void output_append(struct trace_output *out, struct trace_chunk_header *chunk)
{
	write_chunk(out, chunk);
	out->index.chunks[out->indexed++] = *chunk;
	if (out->indexed == OUTPUT_INDEX_CHUNKS)
		write_index(out);
}

void output_chunk(struct trace_output *out, struct trace_chunk_header header,
                  const struct trace_section *sections, size_t count)
{
	uint8_t *end = out->chunk.body;

	if (out->error)
		return;
	for (size_t i = 0; i < count; i++)
		end = put_section(&out->sink, end, &sections[i]);
	if (out->sink.append)
		out->sink.append(out->sink.context, seal(out, header, end));
	else
		output_append(out, seal(out, header, end));
}

void output_flush_records(struct trace_output *out)
{
	struct trace_section section = { out->records, out->records_size, false };

	if (section.size)
		output_chunk(out, timeless(TRACE_CHUNK_DEFINITIONS), &section, 1);
	out->records_size = 0;
}

static uint8_t *put_text(uint8_t *at, size_t tag, const char *text)
{
	size_t size = 0;

	while (text && size < TRACE_MAX_TEXT && text[size])
		size++;
	if (!size)
		return at;
	at = trace_put_varint(at, tag << 1 | 1);
	return mempcpy(trace_put_varint(at, size), text, size);
}

static uint8_t *put_attribute(uint8_t *at, size_t tag, const void *member, size_t width)
{
	uint64_t number;

	if (!width)
		return put_text(at, tag, *(const char *const *)member);
	number = width == sizeof(uint64_t) ? *(const uint64_t *)member : *(const uint32_t *)member;
	return number ? trace_put_varint(trace_put_varint(at, tag << 1), number) : at;
}

void output_record(struct trace_output *out, enum trace_record type, const void *definition)
{
	const struct trace_schema *schema = &trace_schemas[type];
	uint8_t *at;

	if (out->sink.define) {
		out->sink.define(out->sink.context, type, definition);
		return;
	}
	at = trace_put_varint(out->records + out->records_size, type);
	for (size_t i = 0; i < schema->count; i++) {
		struct trace_attribute attribute = schema->attributes[i];

		at = put_attribute(at, i + 1, (const char *)definition + attribute.offset,
		                   attribute.width);
	}
	*at++ = 0;
	out->records_size = (size_t)(at - out->records);
	if (out->records_size >= OUTPUT_RECORDS_MARK)
		output_flush_records(out);
}

void output_begin(struct trace_output *out, const struct trace_sink *sink)
{
	struct trace_file_header header = { .magic = TRACE_MAGIC, .version = TRACE_VERSION };

	memset(out, 0, offsetof(struct trace_output, index.chunks));
	out->sink = *sink;
	trace_crc_init(&out->crc);
	write_bytes(out, &header, sizeof(header));
}

void output_end(struct trace_output *out)
{
	struct trace_chunk_header header = timeless(TRACE_CHUNK_END);
	struct trace_end_body body;

	write_index(out);
	body.index = out->index.header.previous;
	write_chunk(out, seal(out, header, mempcpy(out->chunk.body, &body, sizeof(body))));
}
