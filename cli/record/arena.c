#include "cli/record/arena.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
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

	*word = (uint32_t)gettid();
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
	own_until_death(&header->recorder);
}

bool arena_create(struct arena *arena, const struct session_config *config)
{
	size_t size = session_size(config);
	void *memory = MAP_FAILED;

	arena->id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
	if (arena->id >= 0)
		memory = shmat(arena->id, NULL, 0);
	if (memory == MAP_FAILED)
		print_error("cannot make %s of shared memory for the rings: %m\n"
		            "Ask for less with --buffer, or raise kernel.shmmax or `ulimit -v`.",
		            format_size(size).text);
	/* Linux lets processes join a removed segment for as long as one has it. */
	if (arena->id >= 0)
		shmctl(arena->id, IPC_RMID, NULL);
	if (memory == MAP_FAILED)
		return false;
	arena_adopt(arena, memory, config);
	return true;
}

void arena_beat(struct arena *arena)
{
	struct session *header = arena->map.header;

	/* A thread sets `waiters` and then lets the kernel check the heartbeat: the other way
	 * round. */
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
