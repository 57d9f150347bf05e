#include "cli/session/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/base/units.h"

#define MIN_BLOCKS 8U

void arena_plan(struct session_config *config, uint64_t bytes)
{
	config->blocks = (uint32_t)min(max(bytes / BLOCK_SIZE, (uint64_t)MIN_BLOCKS),
	                               (uint64_t)SESSION_MAX_BLOCKS);
	config->threads = min(config->blocks / 4 * 3, SESSION_MAX_THREADS);
	config->ring_blocks = max(config->blocks / 8, 2U);
}

/*
 * The kernel marks a robust futex whose owner has died, however that happened and whatever
 * namespace looks. The list is private, so the traced program cannot lead the kernel astray.
 */
static void own_until_death(_Atomic uint32_t *word)
{
	static struct robust_list_head head;
	static struct robust_list entry = { &head.list };

	*word = (uint32_t)syscall(SYS_gettid);
	head.list.next = &entry;
	head.futex_offset = (long)((uintptr_t)word - (uintptr_t)&entry);
	syscall(SYS_set_robust_list, &head, sizeof(head));
}

void arena_adopt(struct arena *arena, void *memory, const struct session_config *config)
{
	struct session *header = memory;

	if (getrandom(&arena->cookie, sizeof(arena->cookie), GRND_NONBLOCK) < 0)
		arena->cookie = (uint64_t)time(NULL) << 32 | (uint64_t)getpid();
	session_map_init(&arena->map, memory, config);
	madvise(memory, session_size(config), MADV_DONTDUMP);
	header->magic = SESSION_MAGIC;
	header->version = SESSION_VERSION;
	header->cookie = arena->cookie;
	header->config = *config;
	arena->owner = (uint32_t)syscall(SYS_gettid);
	own_until_death(&header->recorder);
}

/* With privileges a segment can be opened too, which lets in those of another IPC namespace. */
static int open_mapping(const char *memory, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/map_files/%lx-%lx", (unsigned long)memory,
	         (unsigned long)memory + size);
	return open(path, O_RDWR | O_CLOEXEC);
}

static void *share_segment(struct arena *arena, size_t size)
{
	void *memory;

	arena->id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
	if (arena->id < 0)
		return MAP_FAILED;
	memory = shmat(arena->id, NULL, 0);
	/* Linux lets processes join a removed segment for as long as one has it. */
	shmctl(arena->id, IPC_RMID, NULL);
	arena->fd = memory == MAP_FAILED ? -1 : open_mapping(memory, size);
	if (arena->fd >= 0 && fchmod(arena->fd, 0600)) {
		close(arena->fd);
		arena->fd = -1;
	}
	return memory;
}

/* To grow a file past RLIMIT_FSIZE would raise a signal. */
static bool may_grow_to(size_t size)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur >= size)
		return true;
	errno = EFBIG;
	return false;
}

/*
 * Takes @fd. A file system that fills up later would kill whoever touches a page first, so it is
 * asked for @room now.
 */
static void *share_file(struct arena *arena, size_t size, int fd, bool room)
{
	void *memory = MAP_FAILED;

	if (fd < 0)
		return MAP_FAILED;
	if (may_grow_to(size) && !fchmod(fd, 0600) &&
	    !(room ? fallocate(fd, 0, 0, (off_t)size) : ftruncate(fd, (off_t)size)))
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		close(fd);
	arena->id = -1;
	arena->fd = memory == MAP_FAILED ? -1 : fd;
	return memory;
}

static void *share_memfd(struct arena *arena, size_t size)
{
	return share_file(arena, size, memfd_create("latent", MFD_CLOEXEC), false);
}

static void *share_temporary(struct arena *arena, size_t size)
{
	const int flags = O_TMPFILE | O_RDWR | O_CLOEXEC | O_EXCL;
	void *memory = share_file(arena, size, open("/dev/shm", flags, 0600), true);

	return memory == MAP_FAILED ? share_file(arena, size, open("/tmp", flags, 0600), true)
	                            : memory;
}

static const struct way {
	const char *name;
	void *(*share)(struct arena *arena, size_t size);
} ways[] = {
	{ "System V shared memory", share_segment },
	{ "a memfd", share_memfd },
	{ "an unnamed file", share_temporary },
};

static const struct way *share(struct arena *arena, size_t size, void **memory)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		if ((*memory = ways[i].share(arena, size)) != MAP_FAILED)
			return &ways[i];
	return NULL;
}

const char *arena_probe(void)
{
	struct arena arena;
	void *memory;
	const struct way *way = share(&arena, SESSION_PAGE, &memory);

	if (!way)
		return NULL;
	munmap(memory, SESSION_PAGE);
	if (arena.fd >= 0)
		close(arena.fd);
	return way->name;
}

bool arena_create(struct arena *arena, const struct session_config *config)
{
	size_t size = session_size(config);
	void *memory;

	if (!share(arena, size, &memory)) {
		print_error(
			"cannot make %s of shared memory for the rings: %m\n"
			"Ask for less with --buffer, or raise `ulimit -v`. `latent check` may tell more.",
			format_size(size).text);
		return false;
	}
	arena_adopt(arena, memory, config);
	return true;
}

bool arena_is_intact(const struct arena *arena)
{
	const struct session *header = arena->map.header;

	return header->magic == SESSION_MAGIC && header->cookie == arena->cookie &&
	       (header->recorder == arena->owner || header->recorder == FUTEX_OWNER_DIED);
}

void arena_beat(struct arena *arena)
{
	struct session *header = arena->map.header;

	/* A thread goes the other way: it sets `waiters`, and then the kernel checks the beat. */
	header->heartbeat++;
	if (header->waiters && atomic_exchange(&header->waiters, 0))
		syscall(SYS_futex, &header->heartbeat, FUTEX_WAKE, INT_MAX);
}

void arena_sleep(struct arena *arena, uint64_t ns)
{
	struct timespec timeout = { (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
	_Atomic uint32_t *doorbell = &arena->map.header->doorbell;

	if (ns)
		syscall(SYS_futex, doorbell, FUTEX_WAIT, 0, &timeout);
	*doorbell = 0;
}

void arena_wake(struct arena *arena)
{
	arena->map.header->doorbell = 1;
}

void arena_abandon(struct arena *arena)
{
	arena->map.header->recorder = FUTEX_OWNER_DIED;
	arena_beat(arena);
}
