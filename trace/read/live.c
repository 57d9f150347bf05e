/*
 * A trace that is never a file: a writer hands over its definitions and its buffers of events.
 *
 * So the rules that make calls out of those, such as for self time and time off the CPU, exist
 * once.
 */
#include <errno.h>
#include <string.h>

#include "trace/read/decoder.h"
#include "trace/write/file.h"

struct trace_live {
	struct trace_sink sink;
	struct decoder decoder;
};

static void take_definition(void *file, enum trace_record type, const void *definition)
{
	records_add(file, type, definition);
}

static int take_events(void *context, const struct trace_chunk_header *header,
                       const struct trace_section sections[2])
{
	struct trace_file *file = context;
	struct decoder *decoder = &file->live->decoder;
	struct cursor padded[2];

	for (size_t i = 0; i < ARRAY_SIZE(padded); i++) {
		uint8_t *room = chunk_room(&decoder->reader, i, sections[i].size, &padded[i]);

		memcpy(room, sections[i].data, sections[i].size);
	}
	file_cover(file, header);
	if (!decoder_run(decoder, header, padded))
		return -EBADMSG;
	return file_within_limit(file, max(file->spent, decoder->spent)) ? 0 : -ENOMEM;
}

struct trace *trace_live_begin(const char *name, const struct trace_visitor *visitor)
{
	struct trace_file *file = file_create(name);

	file->trace.version = TRACE_VERSION;
	file->live = xmalloc(sizeof(*file->live));
	file->live->sink = (struct trace_sink){ .context = file,
		                                .resize = trace_sink_realloc,
		                                .define = take_definition,
		                                .events = take_events };
	decoder_init(&file->live->decoder, file, NULL, visitor);
	return &file->trace;
}

const struct trace_sink *trace_live_sink(struct trace *trace)
{
	return &file_of(trace)->live->sink;
}

void live_free(struct trace_live *live)
{
	decoder_release(&live->decoder, RELEASE_UNFINISHED);
	decoder_free(&live->decoder);
	free(live);
}
