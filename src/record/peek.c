#include "record/peek.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "record/clock.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "trace/format.h"

/* Reads that seem to cost more than this part of a burst were preempted. */
#define LONGEST_READS 1024

void peeker_init(struct peeker *peeker, uintptr_t sp, bool rationed, struct peek_line *lines)
{
	peeker->own_page = (sp ? sp - 1 : (uintptr_t)peeker) / SMALLEST_PAGE;
	peeker->start = 0;
	peeker->older = 0;
	peeker->rationed = rationed;
	peeker->in_debt = false;
	peeker->lines = lines;
	for (unsigned line = 0; lines && line < PEEK_LINES; line++)
		lines[line].start = 0;
}

static bool may_read(struct peeker *peeker)
{
	struct recipes *recipes = &recorder.map.header->recipes;
	uint64_t now;

	if (peeker->start || peeker->in_debt)
		return !peeker->in_debt;
	now = clock_read_exactly();
	peeker->in_debt = peeker->rationed && recipes->patience &&
	                  (int64_t)(ring.reads_paid - now) > (int64_t)recipes->burst_ticks;
	if (peeker->in_debt)
		return false;
	peeker->start = now;
	peeker->tid = (int)sys(gettid);
	return true;
}

uint64_t peeker_finish(struct peeker *peeker)
{
	const struct recipes *recipes = &recorder.map.header->recipes;
	uint64_t start = peeker->start;

	if (start && peeker->rationed && recipes->patience)
		ring.reads_paid = max(ring.reads_paid, start) +
		                  min((clock_read_exactly() - start) * recipes->patience,
		                      recipes->burst_ticks / LONGEST_READS);
	return start;
}

/*
 * The kernel does the reading, so another thread may unmap the page at any moment. Where it will
 * not, as in an emulator, it is only asked whether the page is there.
 */
static __attribute__((noinline)) bool read_safely(struct peeker *peeker, void *to, uintptr_t from,
                                                  size_t size)
{
	static _Atomic bool refused;

	if (!refused) {
		long result = sys(process_vm_readv, peeker->tid, (&(struct iovec){ to, size }), 1,
		                  (&(struct iovec){ (void *)from, size }), 1, 0);

		if (result != -ENOSYS && result != -EPERM && result != -EACCES)
			return result == (long)size;
		refused = true;
	}
	switch (memory_compare(align_down(from, sizeof(uint32_t)), 0)) {
	case 0:
	case -EAGAIN:
		bytes_copy(to, (const void *)from, size);
		return true;
	default:
		return false;
	}
}

/* The stack that we run on, and the literals of a recipe. */
static bool is_surely_mapped(const struct peeker *peeker, uintptr_t address)
{
	const struct recipes *recipes = &recorder.map.header->recipes;

	return address / SMALLEST_PAGE == peeker->own_page ||
	       address - (uintptr_t)recipes->words < sizeof(recipes->words);
}

static inline unsigned peek_in_page(struct peeker *peeker, void *to, uintptr_t from, size_t size)
{
	if (from < SMALLEST_PAGE)
		return PEEK_UNREADABLE;
	if (is_surely_mapped(peeker, from)) {
		bytes_copy(to, (const void *)from, size);
		return 0;
	}
	if (!may_read(peeker))
		return PEEK_ABSENT;
	return read_safely(peeker, to, from, size) ? 0 : PEEK_UNREADABLE;
}

static unsigned peek_in_line(struct peeker *peeker, void *to, uintptr_t from, size_t size)
{
	uintptr_t start = align_down(from, PEEK_LINE);
	unsigned line = 0, missing;

	if (!peeker->lines || is_surely_mapped(peeker, from) || from < SMALLEST_PAGE)
		return peek_in_page(peeker, to, from, size);
	while (line < PEEK_LINES && peeker->lines[line].start != start)
		line++;
	if (line == PEEK_LINES) {
		line = peeker->older;
		missing = peek_in_page(peeker, peeker->lines[line].bytes, start, PEEK_LINE);
		peeker->lines[line].start = missing ? 0 : start;
		if (missing)
			return missing;
	}
	peeker->older = (line + 1) % PEEK_LINES;
	bytes_copy(to, &peeker->lines[line].bytes[from - start], size);
	return 0;
}

unsigned peek(struct peeker *peeker, void *to, uintptr_t from, size_t size)
{
	size_t first = min(size, PEEK_LINE - from % PEEK_LINE);
	unsigned missing = peek_in_line(peeker, to, from, first);

	if (missing || first == size)
		return missing;
	return peek_in_line(peeker, (char *)to + first, from + first, size - first);
}

unsigned peek_text(struct peeker *peeker, char *copy, size_t room, const struct text *text,
                   uint64_t *word)
{
	size_t length = 0, limit = min(text->length, (uint64_t)room + text->terminated);

	*word = TRACE_STRING_NULL;
	if (!text->address && text->length)
		return 0;
	*word = text->length > room ? room | TRACE_STRING_CUT : limit;
	while (length < limit) {
		uintptr_t at = text->address + length;
		size_t end = length + min(limit - length, SMALLEST_PAGE - at % SMALLEST_PAGE);
		unsigned missing = peek_in_page(peeker, copy + length, at, end - length);

		while (!missing && length < end && (copy[length] || !text->terminated))
			length++;
		if (length < end) {
			*word = missing ? length | TRACE_STRING_CUT : length;
			return length ? 0 : missing;
		}
	}
	return 0;
}

uint64_t peek_string(char **to, size_t room, uintptr_t string)
{
	struct peeker peeker;
	uint64_t word;

	peeker_init(&peeker, 0, false, NULL);
	if (peek_text(&peeker, *to, room, &(struct text){ string, UINT64_MAX, true }, &word))
		return TRACE_STRING_UNREADABLE;
	*to += word == TRACE_STRING_NULL ? 0 : word & (TRACE_STRING_CUT - 1);
	return word;
}
