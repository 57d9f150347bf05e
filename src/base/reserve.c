#include "base/reserve.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/sys.h"
#include "common/macros.h"

#define ACCESS (PROT_READ | PROT_WRITE)
#define BLANK (MAP_PRIVATE | MAP_ANONYMOUS)

static _Atomic enum {
	UNTRIED,
	WORKING,
	BROKEN
} posts;

/* The kernel's usual stack_guard_gap. */
static size_t spacing(void)
{
	return 256 * page_size();
}

/* Maps blank pages at @at. -EEXIST if the kernel would put them elsewhere. */
static long map_at(uintptr_t at, size_t size, int flags)
{
	long address = sys(mmap, at, size, ACCESS, BLANK | flags, -1, 0);

	if (sys_failed(address))
		return address;
	if ((uintptr_t)address == at)
		return 0;
	sys(munmap, address, size);
	return -EEXIST;
}

static uintptr_t next_post(uintptr_t post, uintptr_t last)
{
	return min(post + spacing(), last);
}

/* The post at the bottom is there since a stack grows up against nothing but another stack. */
static bool leave_posts(uintptr_t start, size_t size)
{
	uintptr_t page = page_size(), last = start + size - page;

	for (uintptr_t post = start;; post = next_post(post, last)) {
		if (map_at(post, page, MAP_FIXED | MAP_GROWSDOWN))
			return false;
		if (post == last)
			break;
	}
	sys(munlock, start, size);
	for (uintptr_t post = start; post < last; post = next_post(post, last))
		sys(munmap, post + page, next_post(post, last) - post - page);
	return true;
}

/* In the gap above the post at @start: a hint must be refused, a claim granted, a touch survived.
 */
static bool gap_behaves(uintptr_t start)
{
	uintptr_t page = page_size(), bottom = start + page, top = start + spacing() - page;

	return map_at(bottom, page, 0) == -EEXIST &&
	       !sys(rt_sigprocmask, SIG_BLOCK, top, NULL, sizeof(uint64_t)) &&
	       !map_at(bottom, page, MAP_FIXED_NOREPLACE);
}

/* Where it fails, the gap may be another's by now, so only the posts are unmapped. */
static void try_posts(void)
{
	size_t page = page_size(), size = spacing() + page;
	long trial = sys(mmap, NULL, size, PROT_NONE, BLANK, -1, 0);
	bool has_gap;

	if (sys_failed(trial))
		return;
	has_gap = leave_posts((uintptr_t)trial, size);
	posts = has_gap && gap_behaves((uintptr_t)trial) ? WORKING : BROKEN;
	if (has_gap && posts == BROKEN) {
		sys(munmap, trial, page);
		sys(munmap, (uintptr_t)trial + spacing(), page);
	} else {
		sys(munmap, trial, size);
	}
}

bool reserve_hold(void *start, size_t size)
{
	struct rlimit stack = { 0 };

	sys(prlimit64, 0, RLIMIT_STACK, NULL, &stack);
	if (stack.rlim_cur < 2 * spacing())
		return false;
	if (posts == UNTRIED)
		try_posts();
	return posts == WORKING && leave_posts((uintptr_t)start, size);
}

/* Maps around what is there, which is a post or a rival's work. */
static long fill_gaps(uintptr_t at, uintptr_t stop)
{
	for (size_t size = stop - at; at < stop;) {
		long error = map_at(at, size, MAP_FIXED_NOREPLACE);

		if (error && error != -EEXIST)
			return error;
		if (error && size > page_size()) {
			size = align_up(size / 2, page_size());
		} else {
			at += size;
			size = stop - at;
		}
	}
	return 0;
}

void reserve_skip(void *start, size_t size, const void *end)
{
	uintptr_t stop = (uintptr_t)start + size;

	if (posts == WORKING && stop < (uintptr_t)end)
		map_at(stop, page_size(), MAP_FIXED_NOREPLACE | MAP_GROWSDOWN);
}

int reserve_claim(void *start, size_t size, const void *end)
{
	long error = sys(mprotect, start, size, ACCESS);

	if (error != -ENOMEM || posts != WORKING)
		return (int)error;
	reserve_skip(start, size, end);
	error = fill_gaps((uintptr_t)start, (uintptr_t)start + size);
	return (int)(error ?: sys(mprotect, start, size, ACCESS));
}
