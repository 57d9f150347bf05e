#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "arch_record.h"
#include "base/sys.h"
#include "record/call.h"
#include "record/clock.h"
#include "record/level.h"
#include "record/rseq.h"
#include "record/thread_exit.h"

/* Counted in naps, not by the clock, which also runs while both sides are stopped. */
#define NAP_NS (50 * NSEC_PER_MSEC)
#define MAX_NAPS 40

struct recorder_process recorder_process;
struct recorder recorder;

static uint64_t pid_namespace(void)
{
	struct stat file;

	file.st_ino = 0;
	sys(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &file, 0);
	return file.st_ino;
}

/* Several threads, or a thread and its signal handler, may do this at once; one number wins. */
static void number_process(uint64_t unnumbered, uint32_t epoch)
{
	uint32_t parent = recorder.process, number;

	/* If a rival has won already, that may be this process's own number. */
	if (recorder_process.generation != unnumbered)
		return;
	recorder_process.parent = parent;
	recorder_process.pid = (int32_t)sys(getpid);
	recorder_process.pid_namespace = pid_namespace();
	number = ++recorder_status()->processes;
	if (atomic_compare_exchange_strong(&recorder_process.generation, &unnumbered,
	                                   (uint64_t)epoch << 32 | number))
		recorder.process = number;
}

/* A generation of another epoch is a fork's, or was stored by a thread that had been held up. */
uint64_t recorder_generation(void)
{
	for (;;) {
		uint64_t generation =
			atomic_load_explicit(&recorder_process.generation, memory_order_acquire);
		uint32_t epoch = recorder.epoch;

		if (!epoch_is_on(epoch))
			return GENERATION_OFF;
		if (generation_epoch(generation) == epoch)
			return generation;
		number_process(generation, epoch);
	}
}

static void stop_epoch(uint32_t epoch)
{
	if (epoch_is_on(epoch) &&
	    atomic_compare_exchange_strong(&recorder.epoch, &epoch, epoch + 1))
		recorder_process.generation = GENERATION_OFF;
}

void recorder_stop(void)
{
	stop_epoch(recorder.epoch);
}

void recorder_call(void)
{
	_Atomic uint32_t *doorbell = &recorder.map.header->doorbell;

	/*
	 * Sequentially consistent, as is the store in arena_sleep(): if the bell still rings, the
	 * round that follows sees what the caller has stored.
	 */
	if (!*doorbell && !atomic_exchange(doorbell, 1))
		futex_wake(doorbell, 1);
}

bool recorder_is_alive(void)
{
	uint32_t epoch = recorder.epoch; /* first, or the next recording could be the one stopped */
	uint32_t owner = recorder.map.header->recorder;

	if (owner && !(owner & FUTEX_OWNER_DIED))
		return true;
	stop_epoch(epoch);
	return false;
}

static bool recorder_responds(void)
{
	const struct session *header = recorder.map.header;

	return recorder_is_alive() &&
	       (!header->stalled || header->stalled != header->heartbeat + 1);
}

bool recorder_wait(struct patience *patience)
{
	struct session *header = recorder.map.header;
	uint32_t heartbeat = header->heartbeat;
	uint64_t nap = NAP_NS;

	if (patience->deadline)
		nap = patience->deadline - min(sys_now(), patience->deadline);
	if (!nap || !recorder_responds())
		return false;
	if (heartbeat != patience->heartbeat)
		patience->naps = 0;
	patience->heartbeat = heartbeat;
	if (patience->naps >= MAX_NAPS + patience->naps_to_spare) {
		header->stalled = heartbeat + 1;
		return false;
	}
	header->waiters = 1;
	recorder_call();
	/* A nap that a signal cuts short does not count; one that a sandbox refuses does. */
	if (sys(futex, &header->heartbeat, FUTEX_WAIT, heartbeat,
	        (&(struct timespec){ 0, (long)nap })) != -EINTR)
		patience->naps++;
	return true;
}

void recorder_forked(void)
{
	recorder_process.generation = GENERATION_FORKED;
}

/* The kernel draws these bytes at each exec. They are libc's secret, so only a hash leaves. */
static uint32_t image_number(void)
{
	const uint8_t *bytes = (const uint8_t *)getauxval(AT_RANDOM);
	uint64_t hash = 0;

	for (int i = 0; bytes && i < 16; i++)
		hash = (hash + bytes[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return (uint32_t)(hash >> 32);
}

static bool is_sound(const struct session *header, const struct session_config *config)
{
	return header->magic == SESSION_MAGIC && header->version == SESSION_VERSION &&
	       config->blocks <= SESSION_MAX_BLOCKS && config->threads <= SESSION_MAX_THREADS;
}

int recorder_prepare(void *arena, size_t size, uint64_t cookie)
{
	const struct session *header = arena;
	struct session_config config = header->config;

	if (header->cookie != cookie)
		return -ESTALE;
	if (!is_sound(header, &config) || session_size(&config) > size)
		return -EPROTO;
	session_map_init(&recorder.map, arena, &config);
	recorder.cookie = cookie;
	recorder.image = image_number();
	arch_record_prepare();
	rseq_prepare();
	clock_select(&recorder.map);
	thread_exit_prepare();
	sys(madvise, &recorder_process, sizeof(recorder_process), MADV_WIPEONFORK);
	return 0;
}

void recorder_go(void)
{
	if (epoch_is_on(recorder.epoch))
		return;
	recorder.process = 0;
	recorder_forked();
	levels_reset();
	edge_clear_tags(&record_client);
	recorder.epoch++;
}
