#include "cli/session/host.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cli/session/arena.h"
#include "cli/session/counter.h"
#include "trace/pipeline/clock.h"

#define PROT_DATA (PROT_READ | PROT_WRITE)
#define PROT_CODE (PROT_READ | PROT_EXEC)

static void *map_page(int access, int flags, int fd)
{
	return mmap(NULL, SESSION_PAGE, access, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

/* The three ways of src/text/code_map.c. */
static void *make_code_page(void)
{
	void *page = map_page(PROT_DATA, MAP_PRIVATE, -1);
	int fd;

	if (page == MAP_FAILED || !mprotect(page, SESSION_PAGE, PROT_CODE))
		return page;
	munmap(page, SESSION_PAGE);
	fd = memfd_create("latent", MFD_CLOEXEC);
	if (fd >= 0) {
		page = map_page(PROT_CODE, MAP_PRIVATE, fd);
		close(fd);
	}
	return fd >= 0 && page != MAP_FAILED ? page : map_page(PROT_CODE, MAP_SHARED, -1);
}

/* Stubs need this, and where it works, the last of the writers can patch text by it too. */
static bool can_make_code(void)
{
	void *page = make_code_page(), *place = map_page(PROT_NONE, MAP_PRIVATE, -1);
	bool moved = page != MAP_FAILED && place != MAP_FAILED &&
	             mremap(page, SESSION_PAGE, SESSION_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
	                    place) == place;

	if (!moved && page != MAP_FAILED)
		munmap(page, SESSION_PAGE);
	if (place != MAP_FAILED)
		munmap(place, SESSION_PAGE);
	return moved;
}

void diagnose_host(struct diagnosis *diagnosis)
{
	const char *memory = arena_probe();
	bool code = can_make_code();

	if (!code)
		diagnosis_add(
			diagnosis, FINDING_ERROR,
			"Let the sandbox allow mremap(), and mprotect() or mmap() with PROT_EXEC.",
			"this host lets no code be written, so programs run untraced");
	if (!memory)
		diagnosis_add(diagnosis, FINDING_ERROR,
		              "Allow shmget() or memfd_create(), or make /dev/shm writable.",
		              "this host has no shared memory for the rings");
	if (code && memory)
		diagnosis_add(diagnosis, FINDING_OK, NULL,
		              "this host lets code be written, and has %s and the %s clock", memory,
		              clock_counter_fits(counter_clocksource) ? counter_clocksource
		                                                      : "monotonic");
}
