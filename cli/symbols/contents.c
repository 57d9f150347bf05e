#include "cli/symbols/contents.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap/memory.h"

/* Beyond this, a copy would noticeably delay the start of a recording. */
#define COPY_MAX (4UL << 20)

#define WRITABLE (PROT_READ | PROT_WRITE) /* libelf unpacks sections in place */

/* Never freed, since the handler may be walking the list. One that is not in use has no size. */
struct mapping {
	struct mapping *next;
	uintptr_t start;
	_Atomic size_t size;
};

static struct mapping *_Atomic mappings;
static struct sigaction previous;
static size_t page;

static bool zero_the_rest(const struct mapping *mapping, uintptr_t address)
{
	size_t size = mapping->size, kept = align_down(address - mapping->start, page);

	return address - mapping->start < size &&
	       mmap((void *)(mapping->start + kept), size - kept, WRITABLE,
	            MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	static const char warning[] = "latent: warning: a program or library was cut short while "
				      "latent read it, so names and lines may be missing\n";
	static atomic_bool warned;
	const struct mapping *mapping = info->si_code == BUS_ADRERR ? mappings : NULL;
	int saved_errno = errno;

	(void)context;
	while (mapping && !zero_the_rest(mapping, (uintptr_t)info->si_addr))
		mapping = mapping->next;
	if (!mapping) {
		sigaction(number, &previous, NULL);
		raise(number);
	} else if (!atomic_exchange(&warned, true)) {
		warned = write(STDERR_FILENO, warning, sizeof(warning) - 1) > 0;
	}
	errno = saved_errno;
}

static void guard(const void *data, size_t size)
{
	struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	struct mapping *mapping = xmalloc(sizeof(*mapping));

	if (!mappings) {
		page = (size_t)getpagesize();
		sigaction(SIGBUS, &action, &previous);
	}
	*mapping = (struct mapping){ mappings, (uintptr_t)data, size };
	mappings = mapping;
}

static void *copy(int fd, size_t size)
{
	char *data = mmap(NULL, size, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ssize_t got = 1;

	for (size_t at = 0; data != MAP_FAILED && got && at < size; at += (size_t)got) {
		got = TEMP_FAILURE_RETRY(pread(fd, data + at, size - at, (off_t)at));
		if (got < 0) {
			munmap(data, size);
			return MAP_FAILED;
		}
	}
	return data;
}

void *contents_map(int fd, size_t size, bool shared)
{
	bool copied = !shared && size <= COPY_MAX;
	int flags = shared ? MAP_SHARED : MAP_PRIVATE | MAP_NORESERVE;
	void *data = copied ? copy(fd, size) : mmap(NULL, size, WRITABLE, flags, fd, 0);

	if (data == MAP_FAILED)
		return NULL;
	if (!copied && !shared)
		guard(data, size);
	return data;
}

void contents_unmap(void *data, size_t size)
{
	for (struct mapping *mapping = mappings; mapping; mapping = mapping->next)
		if (mapping->start == (uintptr_t)data)
			mapping->size = 0;
	munmap(data, size);
}
