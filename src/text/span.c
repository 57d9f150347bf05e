/*
 * Which mapping each change lies in, and with what permissions. The kernel is asked by ioctl where
 * it can be, else through the text of /proc/self/maps, else by probing page after page.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/macros.h"
#include "text/commit.h"

struct mapping {
	uintptr_t start, end;
	int access;
};

/* struct procmap_query, from Linux 6.11. Its flags have the values of our access. */
struct maps_query {
	uint64_t size, query_flags, address, start, end, access;
	uint64_t rest[7]; /* valgrind goes by the size in the request's number */
};

#define MAPS_QUERY _IOWR('f', 17, struct maps_query)

static struct {
	long fd;
	bool by_text;
	size_t at, filled;
	char buffer[1024];
	char line[1024];
	const char *after_access; /* in that line */
	struct mapping last;      /* which it describes */
} maps;

static bool query_mapping(uintptr_t address, struct mapping *mapping)
{
	struct maps_query query = { .size = sizeof(query), .address = address };

	if (sys(ioctl, maps.fd, MAPS_QUERY, &query))
		return false;
	*mapping = (struct mapping){ query.start, query.end, (int)query.access };
	return true;
}

/* Reads a whole line and keeps its start. */
static bool read_line(char *line, size_t size)
{
	for (size_t length = 0;;) {
		if (maps.at == maps.filled) {
			long got = sys(read, maps.fd, maps.buffer, sizeof(maps.buffer));

			if (got <= 0)
				return false;
			maps.at = 0;
			maps.filled = (size_t)got;
		}

		char letter = maps.buffer[maps.at++];

		if (letter == '\n') {
			line[length] = '\0';
			return true;
		}
		if (length < size - 1)
			line[length++] = letter;
	}
}

/* The file is in order of address, as are the questions. */
static bool read_mapping(uintptr_t address, struct mapping *mapping)
{
	uint64_t start, end;
	const char *rest;

	do {
		if (!read_line(maps.line, sizeof(maps.line)))
			return false;
		rest = string_to_number(maps.line, 16, &start);
		rest = rest && *rest ? string_to_number(rest + 1, 16, &end) : NULL;
		if (!rest || string_length(rest) < sizeof(" rwxp") - 1)
			return false;
	} while (end <= address);

	maps.after_access = rest + sizeof(" rwxp") - 1;
	mapping->start = start;
	mapping->end = end;
	mapping->access = (rest[1] == 'r' ? PROT_READ : 0) | (rest[2] == 'w' ? PROT_WRITE : 0) |
	                  (rest[3] == 'x' ? PROT_EXEC : 0) | (rest[4] == 's' ? ACCESS_SHARED : 0);
	/* qemu-user 7.2 lists a program's code as merely readable. */
	if (mapping->access == PROT_READ)
		mapping->access |= PROT_EXEC;
	return start <= address;
}

/*
 * futex() reports a fault where we would take a signal, and every sandbox allows it. One call
 * compares a word and requeues nobody; the other atomically adds zero to it. Nothing tells whether
 * a page is executable, but this is code.
 */
static bool probe_page(uintptr_t address, struct mapping *mapping)
{
	uintptr_t page = align_down(address, page_size());
	uint32_t unused = 0;
	long read = sys(futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0);

	if (read < 0 && read != -EAGAIN)
		return false;

	long write = sys(futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
	                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0));

	mapping->start = page;
	mapping->end = page + page_size();
	mapping->access = PROT_READ | PROT_EXEC | (write >= 0 ? PROT_WRITE : 0);
	return write >= 0 || write == -EFAULT;
}

static bool find_mapping(uintptr_t address, struct mapping *mapping)
{
	if (maps.fd >= 0 && !maps.by_text && query_mapping(address, mapping))
		return true;
	maps.by_text = true;
	return (maps.fd >= 0 && read_mapping(address, mapping)) || probe_page(address, mapping);
}

/*
 * Moves @known on to the mapping at @address. Neighbours with the same permissions count as one,
 * since changing the permissions of a part leaves a mapping split. Returns 1 if it is a new one.
 */
static int advance(struct mapping *known, uintptr_t address)
{
	struct mapping next;

	if (address < known->end)
		return 0;
	if (!find_mapping(address, &next) || !(next.access & PROT_READ))
		return -EFAULT;

	bool joins = next.start <= known->end && next.access == known->access;

	*known = next;
	return !joins;
}

static int mark_spans(struct text_batch *batch)
{
	struct mapping known = { 0 };

	for_each_change(change, batch->changes, batch->count) {
		uintptr_t address = (uintptr_t)change->address;
		int starts = advance(&known, address);

		if (starts < 0 || advance(&known, address + change->length - 1)) {
			batch->culprit = change->address;
			return -EFAULT;
		}
		change->starts_span = starts != 0;
		change->access = (unsigned int)known.access & 0xfU;
	}
	return 0;
}

void maps_open(void)
{
	maps.fd = sys(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	maps.by_text = false;
	maps.at = maps.filled = 0;
	maps.last.end = 0;
}

void maps_close(void)
{
	if (maps.fd >= 0)
		sys(close, maps.fd);
}

int spans_find(struct text_batch *batch)
{
	maps_open();

	int error = mark_spans(batch);

	maps_close();
	return error;
}

void spans_tighten(struct text_batch *batch)
{
	uintptr_t end = 0;

	for_each_change(change, batch->changes, batch->count) {
		if ((uintptr_t)change->address >= end + page_size())
			change->starts_span = true;
		end = align_up((uintptr_t)change->address + change->length, page_size());
	}
}

/* After the access come the offset, the device, the inode and the path. */
long span_open_file(const struct span *span, uint64_t *offset)
{
	uintptr_t address = (uintptr_t)span->start;
	const char *rest;
	struct stat file;
	uint64_t inode;

	if (maps.fd < 0 || (address >= maps.last.end && !read_mapping(address, &maps.last)) ||
	    address < maps.last.start || *maps.after_access != ' ')
		return -ENOENT;
	rest = string_to_number(maps.after_access + 1, 16, offset);
	rest = rest && *rest ? string_find(rest + 1, ' ') : NULL;
	rest = rest ? string_to_number(rest + 1, 10, &inode) : NULL;
	rest = rest ? string_find(rest, '/') : NULL;
	if (!rest)
		return -ENOENT;
	*offset += address - maps.last.start;
	file.st_mode = 0;
	sys(newfstatat, AT_FDCWD, rest, &file, 0);
	if (!S_ISREG(file.st_mode) || file.st_ino != inode ||
	    *offset + span->size > align_up((uint64_t)file.st_size, page_size()))
		return -ENOENT;
	return sys(openat, AT_FDCWD, rest, O_RDONLY | O_CLOEXEC);
}

uintptr_t maps_code_end(void)
{
	return maps.last.access == (PROT_READ | PROT_EXEC) ? maps.last.end : 0;
}

bool span_next(const struct text_batch *batch, struct span *span)
{
	struct text_change *end = batch->changes + batch->count;
	struct text_change *first = span->changes ? span->changes + span->count : batch->changes;
	struct text_change *last = first;

	if (first == end)
		return false;
	while (last + 1 < end && !last[1].starts_span)
		last++;

	uintptr_t start = align_down((uintptr_t)first->address, page_size());

	span->changes = first;
	span->count = (size_t)(last - first) + 1;
	span->start = (uint8_t *)start;
	span->size = align_up((uintptr_t)last->address + last->length, page_size()) - start;
	span->access = first->access;
	return true;
}
