/* Finding free pages near an address, by trying: /proc may be missing, and is stale anyway. */
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/reserve.h"
#include "base/sys.h"
#include "common/macros.h"
#include "text/code.h"
#include "text/text.h"

#define REACH ((uintptr_t)ARCH_BRANCH_REACH / 8 * 7)
#define LOWEST_ADDRESS 0x10000UL /* below it, null pointers must go on faulting */
#define HEAP_ROOM (1UL << 30)
#define STACK_ROOM_MIN (128UL << 20)
#define STACK_ROOM_MAX (64UL << 30)
#define STACK_GUARD (16UL << 20)

struct address_range {
	uintptr_t start, end;
};

struct search {
	uintptr_t near;
	size_t size;
	int access;
	struct address_range heap, stack;
};

/* The heap cannot grow past what is mapped at @near. */
static struct address_range heap_room(uintptr_t near)
{
	uintptr_t end = (uintptr_t)sys(brk, 0);

	return (struct address_range){ end, near - end < HEAP_ROOM ? near : end + HEAP_ROOM };
}

static struct address_range stack_room(void)
{
	uintptr_t top = getauxval(AT_RANDOM);
	struct rlimit limit = { 0 };

	sys(prlimit64, 0, RLIMIT_STACK, NULL, &limit);

	uintptr_t room = min(max(limit.rlim_cur, STACK_ROOM_MIN), STACK_ROOM_MAX) + STACK_GUARD;

	return (struct address_range){ top - min(room, top), top };
}

static bool overlaps(const struct address_range *range, uintptr_t start, size_t size)
{
	return start < range->end && start + size > range->start;
}

static bool suits(const struct search *search, uintptr_t start)
{
	return start >= LOWEST_ADDRESS && start + REACH >= search->near &&
	       start + search->size <= search->near + REACH &&
	       !overlaps(&search->heap, start, search->size) &&
	       !overlaps(&search->stack, start, search->size);
}

/* Without MAP_FIXED the kernel takes @hint if it is free, and otherwise its own choice. */
static void *try_at(const struct search *search, uintptr_t hint)
{
	long pages =
		sys(mmap, hint, search->size, search->access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (sys_failed(pages))
		return NULL;
	if (suits(search, (uintptr_t)pages))
		return (void *)pages;
	sys(munmap, pages, search->size);
	return NULL;
}

/* Steps grow with the distance, so crossing the whole reach takes a few hundred. */
static void *try_outwards(const struct search *search, bool down)
{
	uintptr_t origin = align_down(search->near, page_size());

	for (uintptr_t distance = search->size; distance < REACH;
	     distance += align_up(max(search->size, distance / 32), page_size())) {
		if (down && distance > origin)
			break;

		uintptr_t start = down ? origin - distance : origin + distance;
		void *pages;

		if (search->size >= HUGE_PAGE)
			start = align_down(start, HUGE_PAGE);
		pages = suits(search, start) ? try_at(search, start) : NULL;
		if (pages)
			return pages;
	}
	return NULL;
}

/* The latest pages that were found, until any are freed. Only a hint, so races do no harm. */
static _Atomic uintptr_t latest_near, latest_pages;

/* A module may ask dozens of times in a row, and each search would pass all earlier finds. */
static void *try_below_latest(const struct search *search)
{
	uintptr_t start = latest_pages - search->size;

	return latest_near == search->near && search->size < HUGE_PAGE && start < search->near &&
	                       suits(search, start)
	               ? try_at(search, start)
	               : NULL;
}

static void *map_near(const void *near, size_t size, int access)
{
	if (!size || size > REACH)
		return NULL;

	struct search search = {
		.near = (uintptr_t)near,
		.size = align_up(size, page_size()),
		.access = access,
		.heap = heap_room((uintptr_t)near),
		.stack = stack_room(),
	};
	void *pages =
		try_below_latest(&search) ?: try_outwards(&search, true) ?: try_outwards(&search, false);

	latest_near = search.near;
	latest_pages = (uintptr_t)pages;
	return pages;
}

void *code_alloc(const void *near, size_t size)
{
	return map_near(near, size, PROT_READ | PROT_WRITE);
}

void *code_reserve_data(const void *near, size_t size)
{
	long pages = ARCH_DATA_IS_NEAR
	                     ? (long)map_near(near, size, PROT_NONE)
	                     : sys(mmap, NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!pages || sys_failed(pages))
		return NULL;
	reserve_hold((void *)pages, size);
	return (void *)pages;
}

void *code_alloc_data(const void *near, size_t size)
{
	return ARCH_DATA_IS_NEAR ? code_alloc(near, size) : memory_alloc(size);
}

void code_free(void *pages, size_t size)
{
	latest_near = 0;
	memory_free(pages, size);
}
