/*
 * Patch a copy of the pages and move it over them. The kernel takes the old pages from every core
 * before any sees the new ones, so no steps are needed, and a thread that comes by sleeps. perf
 * goes by a mapping's file, so the copy is one of that file where it can be.
 */
#include <errno.h>
#include <sys/mman.h>

#include "base/string.h"
#include "base/sys.h"
#include "text/commit.h"

/* A copy of the first spans of a batch, end to end. */
struct copy {
	const struct text_batch *batch;
	size_t size;
	bool undo;
};

static void fill_copy(void *draft, size_t size, void *data)
{
	const struct copy *copy = data;
	size_t at = 0;

	for (struct span span = { 0 }; at < size && span_next(copy->batch, &span);
	     at += span.size) {
		uint8_t *pages = (uint8_t *)draft + at;

		bytes_copy(pages, span.start, span.size);
		for_each_change(change, span.changes, span.count)
			if (change->protocol >= TEXT_BY_COPY)
				bytes_copy(pages + (change->address - span.start),
				           copy->undo ? change->old : change->new, change->length);
	}
}

static void protect(void *pages, const struct span *span)
{
	int guard = arch_code_protection(span->changes->address);

	if (guard)
		sys(mprotect, pages, span->size, PROT_READ | PROT_EXEC | guard);
}

/* Puts @bytes in the span's place, as a private mapping of its file. */
static bool replace_from_file(const struct span *span, const void *bytes)
{
	uint64_t offset;
	long fd = span_open_file(span, &offset), pages;

	if (fd < 0)
		return false;
	pages = sys(mmap, NULL, span->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, offset);
	sys(close, fd);
	if (sys_failed(pages))
		return false;
	bytes_copy((void *)pages, bytes, span->size);
	arch_flush_code((void *)pages, span->size);
	if (!sys(mprotect, pages, span->size, PROT_READ | PROT_EXEC)) {
		protect((void *)pages, span);
		if (!code_move(span->start, (void *)pages, span->size))
			return true;
	}
	sys(munmap, pages, span->size);
	return false;
}

/* Uses up @pages if it succeeds. */
static bool replace_span(const struct span *span, void *pages)
{
	if (replace_from_file(span, pages)) {
		sys(munmap, pages, span->size);
		return true;
	}
	protect(pages, span);
	return !code_move(span->start, pages, span->size);
}

/* Returns the size of the spans that were replaced. */
static size_t replace(struct copy *copy)
{
	long pages = code_prepare(copy->size, fill_copy, copy);
	size_t at = 0;

	if (sys_failed(pages))
		return 0;
	maps_open();
	for (struct span span = { 0 }; at < copy->size && span_next(copy->batch, &span);
	     at += span.size) {
		if (!replace_span(&span, (uint8_t *)pages + at)) {
			sys(munmap, (uint8_t *)pages + at, copy->size - at);
			break;
		}
	}
	maps_close();
	return at;
}

/* A copy would miss what others write to the pages, here or through another mapping. */
static bool can_replace(const struct span *span)
{
	int access = code_is_shared ? span->access & ~ACCESS_SHARED : span->access;

	return access == (PROT_READ | PROT_EXEC);
}

int write_by_remap(const struct plan *plan)
{
	struct copy copy = { .batch = plan->batch };

	for_each_span(span, plan->batch) {
		if (!can_replace(&span))
			return -EACCES;
		copy.size += span.size;
	}

	size_t done = replace(&copy);
	int error = done == copy.size ? 0 : -EACCES;

	if (error && done)
		replace(&(struct copy){ .batch = plan->batch, .size = done, .undo = true });
	if (done)
		sync_cores_or_wait();
	return error;
}
