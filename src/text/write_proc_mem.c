/*
 * The debuggers' writer, for when code may not be made writable. The kernel copies in no promised
 * order, so only single bytes are atomic. The file is opened for each commit: a descriptor that
 * lived through a fork would patch the parent.
 */
#include <errno.h>
#include <fcntl.h>

#include "base/string.h"
#include "base/sys.h"
#include "text/commit.h"

/* Up to this distance, rewriting the bytes between two pieces is cheaper than another call. */
#define LONGEST_GAP 2048

static long fd;

static struct {
	uint8_t *address;
	size_t length;
	uint8_t bytes[32 * 1024];
} range;

static int flush_range(void)
{
	long length = (long)range.length;

	range.length = 0;
	if (length && sys(pwrite64, fd, range.bytes, length, range.address) != length)
		return -EACCES;
	return 0;
}

static int add_piece(struct piece piece)
{
	size_t at = (uintptr_t)piece.address - (uintptr_t)range.address;
	int error = 0;

	if (!range.length || at - range.length > LONGEST_GAP ||
	    at + piece.length > sizeof(range.bytes)) {
		error = flush_range();
		range.address = piece.address;
		at = 0;
	}
	bytes_copy(range.bytes + range.length, range.address + range.length, at - range.length);
	bytes_copy(range.bytes + at, piece.bytes, piece.length);
	range.length = at + piece.length;
	return error;
}

/* Goes on after a failure, so that an undo reaches every page that can be written. */
static int write_step(const struct text_batch *batch, enum text_step step, bool undo)
{
	bool failed = false;

	for_each_change(change, batch->changes, batch->count) {
		struct piece piece = piece_of(change, step, undo);

		if (change->starts_span)
			failed |= flush_range() != 0;
		if (piece.length)
			failed |= add_piece(piece) != 0;
	}
	return flush_range() || failed ? -EACCES : 0;
}

/* Some kernels let the file be opened and then refuse to write to code. */
static bool can_write(const struct text_batch *batch)
{
	for_each_span(span, batch)
		if (sys(pwrite64, fd, span.changes->address, 1, span.changes->address) != 1)
			return false;
	return true;
}

int write_by_proc_mem(const struct plan *plan)
{
	/* Not /proc/self, which has no memory once the main thread has left. */
	fd = sys(openat, AT_FDCWD, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -EACCES;

	int error = can_write(plan->batch) ? protocol_run(plan, write_step) : -EACCES;

	sys(close, fd);
	return error;
}
