/* Finding, checking and decompressing chunks. */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "trace/read/file.h"

#define HEADER_SIZE sizeof(struct trace_chunk_header)

static bool read_at(const struct trace_file *file, void *data, size_t size, uint64_t offset)
{
	if (offset > file->trace.size || size > file->trace.size - offset)
		return false;
	if (file->memory) {
		memcpy(data, file->memory + offset, size);
		return true;
	}
	for (size_t done = 0; done < size;) {
		ssize_t got =
			pread(file->fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (!got || errno != EINTR)
			return false;
	}
	return true;
}

static bool crc_matches(const struct trace_file *file, const void *data, size_t size, uint32_t crc)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	/* A fuzzer cannot mend checksums, and would reach nothing behind them. */
	if (crc)
		return true;
#endif
	return trace_crc(&file->crc, data, size) == crc;
}

static bool chunk_header_is_valid(const struct trace_file *file,
                                  const struct trace_chunk_header *header)
{
	return header->marker == TRACE_CHUNK_MARKER && header->size <= TRACE_MAX_CHUNK &&
	       crc_matches(file, header, offsetof(struct trace_chunk_header, header_crc),
	                   header->header_crc);
}

static bool read_header(const struct trace_file *file, struct trace_chunk_header *header,
                        uint64_t offset)
{
	return read_at(file, header, HEADER_SIZE, offset) && chunk_header_is_valid(file, header);
}

static bool read_body(const struct trace_file *file, struct chunk_reader *reader,
                      const struct chunk *chunk)
{
	array_reserve(&reader->stored, chunk->header.size);
	return read_at(file, reader->stored.items, chunk->header.size, chunk->offset + HEADER_SIZE);
}

static bool unpack_section(struct chunk_reader *reader, const struct trace_section_header *section,
                           const uint8_t *stored, uint8_t *out)
{
	if (section->codec == TRACE_CODEC_PLAIN && section->stored_size == section->size) {
		memcpy(out, stored, section->size);
		return true;
	}
	if (section->codec != TRACE_CODEC_ZSTD)
		return false;
	if (!reader->zstd)
		reader->zstd = allocated(ZSTD_createDCtx());
	return ZSTD_decompressDCtx(reader->zstd, out, section->size, stored,
	                           section->stored_size) == section->size;
}

/* Room for section @which, with SECTION_PADDING zeros behind it, and a @cursor over it. */
static uint8_t *chunk_room(struct chunk_reader *reader, size_t which, size_t size,
                           struct cursor *cursor)
{
	uint8_t *room;

	array_reserve(&reader->sections[which], size + SECTION_PADDING);
	room = reader->sections[which].items;
	memset(room + size, 0, SECTION_PADDING);
	*cursor = (struct cursor){ room, room + size, false };
	return room;
}

static bool chunk_unpack(const struct trace_file *file, struct chunk_reader *reader,
                         const struct trace_chunk_header *header, const uint8_t *body,
                         struct cursor *sections, size_t count)
{
	size_t left = header->size;

	if (!crc_matches(file, body, left, header->body_crc))
		return false;
	for (size_t i = 0; i < count; i++) {
		struct trace_section_header section;

		if (left < sizeof(section))
			return false;
		memcpy(&section, body, sizeof(section));
		body += sizeof(section);
		left -= sizeof(section);
		if (section.stored_size > left || section.size > TRACE_MAX_SECTION)
			return false;
		if (!unpack_section(reader, &section, body,
		                    chunk_room(reader, i, section.size, &sections[i])))
			return false;
		body += section.stored_size;
		left -= section.stored_size;
	}
	return true;
}

bool chunk_read(const struct trace_file *file, struct chunk_reader *reader,
                const struct chunk *chunk, struct cursor *sections, size_t count)
{
	return read_body(file, reader, chunk) &&
	       chunk_unpack(file, reader, &chunk->header, reader->stored.items, sections, count);
}

void chunk_reader_free(struct chunk_reader *reader)
{
	array_free(&reader->stored);
	for (size_t i = 0; i < ARRAY_SIZE(reader->sections); i++)
		array_free(&reader->sections[i]);
	ZSTD_freeDCtx(reader->zstd);
}

static bool add_chunk(struct trace_file *file, struct chunk chunk)
{
	array_push(&file->chunks, chunk);
	file->spent += 2 * sizeof(chunk);
	return file->spent <= TRACE_MEMORY_LIMIT;
}

/* Reads the chunk at @offset, which must have this type and end at @end. Returns its size or 0. */
static size_t read_exactly(const struct trace_file *file, struct chunk_reader *reader,
                           enum trace_chunk_type type, uint64_t offset, uint64_t end)
{
	struct chunk chunk = { .offset = offset };

	if (!read_header(file, &chunk.header, offset) || chunk.header.type != type ||
	    offset + HEADER_SIZE + chunk.header.size != end || !read_body(file, reader, &chunk) ||
	    !crc_matches(file, reader->stored.items, chunk.header.size, chunk.header.body_crc))
		return 0;
	return chunk.header.size;
}

/* Walks back from the file's end, and trusts the index only if it accounts for every byte. */
static bool walk_index(struct trace_file *file, struct chunk_reader *reader)
{
	uint64_t end = file->trace.size - HEADER_SIZE - sizeof(struct trace_end_body), index;

	if (!read_exactly(file, reader, TRACE_CHUNK_END, end, file->trace.size))
		return false;
	memcpy(&index, reader->stored.items, sizeof(index));
	while (index) {
		size_t size = read_exactly(file, reader, TRACE_CHUNK_INDEX, index, end);

		if (size % HEADER_SIZE != sizeof(struct trace_index_header))
			return false;
		for (end = index; size > HEADER_SIZE; size -= HEADER_SIZE) {
			struct chunk chunk = { 0 };

			memcpy(&chunk.header, reader->stored.items + size - HEADER_SIZE,
			       HEADER_SIZE);
			if (!chunk_header_is_valid(file, &chunk.header) ||
			    end < HEADER_SIZE + chunk.header.size)
				return false;
			chunk.offset = end -= HEADER_SIZE + chunk.header.size;
			if (!add_chunk(file, chunk))
				return false;
		}
		memcpy(&index, reader->stored.items, sizeof(index));
	}
	return end == sizeof(struct trace_file_header);
}

static bool use_index(struct trace_file *file)
{
	struct chunk_reader reader = { 0 };
	bool good = walk_index(file, &reader);
	struct chunk *chunks = file->chunks.items;

	chunk_reader_free(&reader);
	if (!good)
		file->chunks.count = file->spent = 0;
	for (size_t low = 0, high = file->chunks.count; low + 1 < high; low++, high--) {
		struct chunk swapped = chunks[low];

		chunks[low] = chunks[high - 1];
		chunks[high - 1] = swapped;
	}
	return good;
}

/* Moves @chunk to the first good header at or after its offset. */
static bool find_header(const struct trace_file *file, struct chunk *chunk)
{
	uint8_t window[4096];

	if (read_header(file, &chunk->header, chunk->offset))
		return true;
	while (chunk->offset + HEADER_SIZE <= file->trace.size) {
		size_t size = min((uint64_t)sizeof(window), file->trace.size - chunk->offset);

		if (!read_at(file, window, size, chunk->offset))
			break;
		for (size_t i = 0; i + HEADER_SIZE <= size; i++, chunk->offset++) {
			memcpy(&chunk->header, window + i, HEADER_SIZE);
			if (chunk_header_is_valid(file, &chunk->header))
				return true;
		}
	}
	return false;
}

static void scan(struct trace_file *file)
{
	struct trace *trace = &file->trace;
	struct chunk chunk = { .offset = sizeof(struct trace_file_header) };
	uint32_t sequence = 0;

	trace->cut = true;
	while (find_header(file, &chunk)) {
		struct trace_chunk_header following;
		uint64_t end = chunk.offset + HEADER_SIZE + chunk.header.size;

		if (chunk.header.sequence < sequence) { /* a copy of an earlier chunk */
			trace->damaged_chunks++;
			chunk.offset += HEADER_SIZE;
			continue;
		}
		if (end > trace->size) {
			chunk.offset += HEADER_SIZE;
			continue;
		}
		chunk.after_gap = chunk.header.sequence != sequence;
		trace->damaged_chunks += chunk.header.sequence - sequence;
		sequence = chunk.header.sequence + 1;
		if (chunk.header.type == TRACE_CHUNK_END) {
			trace->cut = false;
			trace->damaged_chunks += end != trace->size;
			return;
		}
		if (!add_chunk(file, chunk))
			return;
		/* If bytes are missing from this chunk, the next one starts inside it. */
		chunk.offset =
			read_header(file, &following, end) ? end : chunk.offset + HEADER_SIZE;
	}
}

void chunks_find(struct trace_file *file)
{
	if (!use_index(file))
		scan(file);
}
