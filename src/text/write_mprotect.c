/* The usual writer: make the code writable, while it stays executable, and store to it. */
#include <errno.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/sys.h"
#include "common/macros.h"
#include "text/commit.h"

#define WORD sizeof(uint64_t)
#define FEWEST_PAGES_AHEAD 16

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "store() puts the first byte lowest");

/* One store to each aligned word, so what changes within a word changes at once. */
static void store(struct piece piece)
{
	size_t offset = (uintptr_t)piece.address % WORD;
	_Atomic uint64_t *word = (_Atomic uint64_t *)(piece.address - offset);

	for (size_t i = 0; i < piece.length; offset = 0, word++) {
		uint64_t bytes = 0, mask = 0;

		for (; offset < WORD && i < piece.length; offset++, i++) {
			bytes |= (uint64_t)piece.bytes[i] << 8 * offset;
			mask |= 0xffULL << 8 * offset;
		}
		bytes |= atomic_load_explicit(word, memory_order_relaxed) & ~mask;
		atomic_store_explicit(word, bytes, memory_order_release);
	}
}

static int write_step(const struct text_batch *batch, enum text_step step, bool undo)
{
	for_each_change(change, batch->changes, batch->count) {
		struct piece piece = piece_of(change, step, undo);

		if (!piece.length)
			continue;
		if (change->protocol == TEXT_BY_COPY)
			code_copy(piece.address, piece.bytes, piece.length);
		else
			store(piece);
		arch_flush_code(piece.address, piece.length);
	}
	return 0;
}

static long protect(const struct span *span, int extra)
{
	if (span->access & PROT_WRITE)
		return 0;
	return sys(mprotect, span->start, span->size,
	           (span->access & ~ACCESS_SHARED) | arch_code_protection(span->changes->address) |
	                   extra);
}

static void populate(uintptr_t start, uintptr_t end)
{
	if (end - start >= FEWEST_PAGES_AHEAD * page_size())
		sys(madvise, start, end - start, MADV_POPULATE_WRITE);
}

/* Has long runs of pages copied in one call, which is faster than a fault for each. It may fail. */
static void copy_pages_ahead(const struct span *span)
{
	uintptr_t start = 0, end = 0, page = page_size();

	for_each_change(change, span->changes, span->count) {
		uintptr_t address = (uintptr_t)change->address;

		if (address < end || change->protocol < TEXT_BY_COPY)
			continue;
		if (address >= end + page) {
			populate(start, end);
			start = align_down(address, page);
		}
		end = align_down(address, page) + page;
	}
	populate(start, end);
}

/* Puts back the permissions of the first @count spans. */
static void close_spans(const struct text_batch *batch, size_t count)
{
	for (struct span span = { 0 }; count-- && span_next(batch, &span);)
		if (protect(&span, 0))
			protect(&span, 0); /* The kernel was short of memory. */
}

int write_by_mprotect(const struct plan *plan)
{
	size_t opened = 0;

	for_each_span(span, plan->batch) {
		/* A span that fails counts too: it may be several mappings, some now writable. */
		opened++;
		if (protect(&span, PROT_WRITE)) {
			close_spans(plan->batch, opened);
			return -EACCES;
		}
		copy_pages_ahead(&span);
	}

	int error = protocol_run(plan, write_step);

	close_spans(plan->batch, opened);
	return error;
}

int rewrite_by_mprotect(struct text_batch *ends, size_t (*write)(void *data), void *data)
{
	struct span span = { 0 };
	int error = spans_find(ends);

	if (error || !span_next(ends, &span) || span.count != ends->count)
		return error ?: -EACCES;
	error = protect(&span, PROT_WRITE) ? -EACCES : 0;
	if (!error)
		text_count(&text_counters.sites, write(data));
	close_spans(ends, 1);
	return error;
}
