/* Which chunks of a file are read, and by whom. */
#include <pthread.h>
#include <stdatomic.h>

#include "trace/read/decoder.h"

static bool is_key(const struct chunk *chunk)
{
	return chunk->header.flags & TRACE_CHUNK_KEY;
}

static void tell_progress(const struct trace_file *file, uint64_t done)
{
	if (file->trace.progress)
		file->trace.progress(done, file->trace.size);
}

/* Whether the key chunk @at is of version 1, and restates only the end of a run of tail calls. */
static bool splits_run(struct trace_file *file, size_t at)
{
	struct decoder probe;
	bool good = true;

	if (file->trace.version != 1)
		return false;
	decoder_init(&probe, file, NULL, &(struct trace_visitor){ 0 });
	while (good && at < file->chunks.count && probe.phase != DECODER_RUNNING)
		good = decode_chunk(&probe, &file->chunks.items[at++]);
	decoder_release(&probe, RELEASE_PAUSED);
	decoder_free(&probe);
	return probe.split_run;
}

/* The last key chunk before which nothing happens at or after @ns. */
static size_t first_chunk(struct trace_file *file, uint64_t ns)
{
	size_t key = 0;

	for (size_t i = 0; ns && i < file->chunks.count; i++) {
		if (is_key(&file->chunks.items[i]))
			key = i;
		if (file->chunks.items[i].header.last_ns >= ns)
			break;
	}
	return key && splits_run(file, key) ? 0 : key;
}

/* One past the last chunk in which something happens at or before @ns. */
static size_t end_chunk(const struct trace_file *file, uint64_t ns)
{
	size_t end = file->chunks.count;

	while (ns < file->trace.last_ns && end && file->chunks.items[end - 1].header.first_ns > ns)
		end--;
	return end;
}

static void read_chunk(struct decoder *decoder, struct chunk *chunk)
{
	if (chunk->after_gap)
		decoder_release(decoder, RELEASE_LOST);
	if (decode_chunk(decoder, chunk))
		return;
	decoder_release(decoder, RELEASE_LOST);
	decoder->file->trace.damaged_chunks += !chunk->damaged;
	chunk->damaged = true;
}

static bool read_in_order(struct decoder *decoder)
{
	struct trace_file *file = decoder->file;
	const struct trace_handle *call = &decoder->filtering.filter->call;
	uint64_t from_ns =
		call->stack ? file->trace.first_ns + call->start_ns : decoder->filtering.from_ns;
	size_t first = first_chunk(file, from_ns), end = end_chunk(file, decoder->filtering.to_ns);
	size_t last_chance = call->stack ? end_chunk(file, from_ns) : SIZE_MAX;
	size_t i;
	bool good;

	for (i = 0; i < first; i++)
		decoder->after_damage |= file->chunks.items[i].after_gap;
	for (; i < file->chunks.count && !decoder->done; i++) {
		if (i >= end && i > first && decoder->phase != DECODER_LOADING)
			break;
		read_chunk(decoder, &file->chunks.items[i]);
		tell_progress(file, file->chunks.items[i].offset);
		if (decoder->spent > TRACE_MEMORY_LIMIT ||
		    (i >= last_chance && !decoder->filtering.found))
			decoder->done = true;
	}
	good = file_within_limit(file, decoder->spent);
	decoder_release(decoder, i < file->chunks.count ? RELEASE_CLIPPED : RELEASE_UNFINISHED);
	return good;
}

static void note_outcome(struct trace_file *file, bool filtered, bool showed)
{
	tell_progress(file, 0);
	file->trace.was_filtered = filtered;
	file->trace.showed_nothing = !showed;
}

int trace_read(struct trace *trace, const struct trace_filter *filter,
               const struct trace_visitor *visitor)
{
	struct decoder decoder;
	bool good;

	if (file_of(trace)->parts.count)
		return join_read(file_of(trace), filter, visitor);
	decoder_init(&decoder, file_of(trace), filter, visitor);
	good = read_in_order(&decoder);
	note_outcome(decoder.file, decoder.filtered, decoder.showed);
	if (good && filter && filter->call.stack && !decoder.filtering.found) {
		file_fail(
			decoder.file,
			"%s has no call %s\n`latent report --slowest 10` lists calls with their handles.",
			trace->path, trace_handle_text(filter->call).text);
		good = false;
	}
	decoder_free(&decoder);
	return good ? 0 : -1;
}

/* A piece is a key chunk and those that depend on it. */
struct deal {
	atomic_size_t next;
	atomic_bool failed;
};

struct reader_thread {
	_Alignas(128) struct decoder decoder;
	struct deal *deal;
	pthread_t thread;
	bool leads, started;
};

static bool read_piece(struct decoder *decoder, size_t i)
{
	const struct chunk *chunks = decoder->file->chunks.items;
	size_t count = decoder->file->chunks.count;
	bool good;

	do {
		good = decode_chunk(decoder, &chunks[i++]) && decoder->spent <= TRACE_MEMORY_LIMIT;
	} while (good && i < count && !is_key(&chunks[i]));
	decoder_release(decoder, i < count ? RELEASE_PAUSED : RELEASE_UNFINISHED);
	return good;
}

static void *work(void *argument)
{
	struct reader_thread *worker = argument;
	const struct trace_file *file = worker->decoder.file;
	struct deal *deal = worker->deal;

	for (size_t i; !deal->failed && (i = deal->next++) < file->chunks.count;) {
		if (!is_key(&file->chunks.items[i]))
			continue;
		if (!read_piece(&worker->decoder, i))
			deal->failed = true;
		if (worker->leads)
			tell_progress(file, file->chunks.items[i].offset);
	}
	return NULL;
}

static bool can_deal(const struct trace_file *file, const struct trace_filter *filter)
{
	if (file->in_order_only || file->trace.damaged_chunks || file->chunks.count < 2 ||
	    !is_key(&file->chunks.items[0]))
		return false;
	return !filter || !(filter->min_ns || filter->range.from_ns || filter->range.to_ns ||
	                    filter->call.stack || filter->counted_ns);
}

int trace_read_parallel(struct trace *trace, const struct trace_filter *filter,
                        const struct trace_visitor *visitors, size_t count)
{
	struct reader_thread workers[TRACE_MAX_VISITORS];
	struct trace_file *file = file_of(trace);
	struct deal deal = { 0 };
	bool showed = false;

	count = min(count, ARRAY_SIZE(workers));
	if (count < 2 || !can_deal(file, filter))
		return trace_read(trace, filter, visitors);
	for (size_t i = 0; i < count; i++) {
		struct reader_thread *worker = &workers[i];

		decoder_init(&worker->decoder, file, filter, &visitors[i]);
		worker->deal = &deal;
		worker->leads = !i;
		worker->started = i && !pthread_create(&worker->thread, NULL, work, worker);
	}
	work(&workers[0]);
	for (size_t i = 0; i < count; i++) {
		if (workers[i].started)
			pthread_join(workers[i].thread, NULL);
		showed |= workers[i].decoder.showed;
		decoder_free(&workers[i].decoder);
	}
	note_outcome(file, workers[0].decoder.filtered, showed);
	file->in_order_only = deal.failed;
	return deal.failed ? TRACE_AGAIN : 0;
}
