/* latent/record.h: the process is its own recorder, in an arena of private memory. */
#include <errno.h>
#include <fcntl.h>
#include <latent/record.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/forward.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/glob.h"
#include "common/pattern.h"
#include "module/module.h"
#include "record/claim.h"
#include "record/clock.h"
#include "record/lifetime.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/roster.h"
#include "record/snapshot.h"
#include "record/writers.h"
#include "trace/drain/flight.h"

#define MAX_RING ((size_t)SESSION_MAX_BLOCKS / 2 * BLOCK_SIZE)
#define MAX_MARK 255
#define TIME_TRIES 5

/* Keeps a start away from a snapshot and from another start. Before the patching lock. */
static struct lock lock;

/* The patching lock guards the rest. Like the other arena, this one is never unmapped. */
static struct session_map map;
static size_t mapped;
static bool started;
static atomic_bool running; /* set only under both locks */
static struct snapshot_time start_time, stop_time;

/* The kernel stops offering a counter that is not steady and equal on all CPUs. */
static bool counter_fits(void)
{
	char names[256];

	sys_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource", names,
	              sizeof(names));
	return glob_match("*tsc *", names) || glob_match("*arch_sys_counter *", names);
}

/* The tightest of a few readings, since an interrupt may fall between the two clocks. */
static struct snapshot_time read_time(void)
{
	struct snapshot_time best = { 0 };
	uint64_t narrowest = UINT64_MAX;

	for (int i = 0; i < TIME_TRIES; i++) {
		uint64_t before = clock_read(), ns = sys_now(), width = clock_read() - before;

		if (width < narrowest)
			best = (struct snapshot_time){ before + width / 2, ns };
		narrowest = min(narrowest, width);
	}
	return best;
}

static uint64_t last_active(const struct session_thread *slot)
{
	const struct session_block *block = session_block_at(&map, slot->newest_block);

	return block ? event_ticks(block->events[0]) : 0;
}

static bool has_ended(uint32_t at)
{
	return map.header->used_threads[at / 64] >> at % 64 & 1 && map.threads[at].ready &&
	       !snapshot_thread_lives(&map.threads[at]);
}

/* Frees the rings that ended in the earlier half of the time over which they did. */
static int evict(void *unused)
{
	uint64_t first = UINT64_MAX, last = 0;

	(void)unused;
	for (uint32_t at = 0; running && at < map.config.threads; at++) {
		if (has_ended(at)) {
			first = min(first, last_active(&map.threads[at]));
			last = max(last, last_active(&map.threads[at]));
		}
	}
	for (uint32_t at = 0; first <= last && at < map.config.threads; at++)
		if (has_ended(at) && last_active(&map.threads[at]) <= first + (last - first) / 2)
			flight_free_thread(&map, &map.threads[at]);
	return 0;
}

static void make_room(void)
{
	if (blocks_filled() > map.config.blocks / 2 || threads_taken() > map.config.threads / 2)
		module_try_run(evict, NULL);
}

static const struct recorder_stand_in stand_in = { roster_answer, make_room };

static int open_arena(const struct latent_record_opts *opts)
{
	struct session_config config = { .clock = counter_fits() ? SESSION_CLOCK_COUNTER
		                                                 : SESSION_CLOCK_MONOTONIC };
	void *memory = map.header;
	long address;

	flight_plan(&config, opts->ring_size ?: FLIGHT_USUAL_RING, opts->buffer_size);
	address = memory ? record_map_blank(memory, mapped) : 0;
	if (sys_failed(address))
		return (int)address;
	if (!memory || session_size(&config) > mapped) {
		address = record_map_blank(NULL, session_size(&config));
		if (sys_failed(address))
			return (int)address;
		memory = (void *)address;
		mapped = session_size(&config);
	}
	session_map_init(&map, memory, &config);
	map.header->magic = SESSION_MAGIC;
	map.header->version = SESSION_VERSION;
	map.header->config = config;
	map.header->recorder = 1;
	return 0;
}

static int verdict(const struct latent_record_opts *opts)
{
	const struct session_status *status = &map.header->status;

	if (opts->pattern && !roster_wanted())
		return -ENOENT;
	if (status->passed_over && !status->patched)
		return -EILSEQ;
	return status->patch_error;
}

static int start(void *data)
{
	const struct latent_record_opts *opts = data;
	int error;

	if (record_is_engaged())
		return -EBUSY;
	started = false;
	error = roster_reset(opts->pattern, opts->exclude) ?: open_arena(opts);
	error = error ?: record_begin_own(map.header, mapped, &stand_in);
	if (error)
		return error;
	start_time = read_time();
	error = verdict(opts);
	if (error)
		record_end_own();
	running = started = !error;
	return error;
}

static int check(const struct latent_record_opts *opts)
{
	if (opts->size != sizeof(*opts))
		return -E2BIG;
	if ((opts->pattern && !pattern_is_valid(opts->pattern)) ||
	    (opts->exclude && !pattern_is_valid(opts->exclude)) || opts->ring_size > MAX_RING)
		return -EINVAL;
	if (opts->buffer_size && opts->buffer_size < max(2 * (opts->ring_size ?: FLIGHT_USUAL_RING),
	                                                 (size_t)SESSION_MIN_BUFFER))
		return -EINVAL;
	return 0;
}

static void forked(void)
{
	lock_reset(&lock);
}

static void take_lock(void)
{
	static atomic_bool handles_forks;

	if (!atomic_exchange(&handles_forks, true))
		pthread_atfork(NULL, NULL, forked);
	lock_acquire(&lock);
}

int latent_record_start(const struct latent_record_opts *opts)
{
	static const struct latent_record_opts usual = { .size = sizeof(usual) };
	int error;

	FORWARD(latent_record_start, opts);
	opts = opts ?: &usual;
	error = check(opts);
	if (error)
		return error;
	take_lock();
	error = running ? -EALREADY : writers_wait();
	error = error ?: module_run(start, (void *)opts);
	lock_release(&lock);
	if (error == -EBUSY)
		log_warning(
			"the program cannot record itself while `latent record` is recording it");
	return error;
}

static int stop(void *unused)
{
	(void)unused;
	if (!running)
		return -ENOENT;
	recorder_stop();
	stop_time = read_time();
	running = false;
	record_end_own();
	return 0;
}

int latent_record_stop(void)
{
	FORWARD(latent_record_stop);
	return module_run(stop, NULL);
}

void latent_record_mark(const char *text)
{
	struct event events[1 + (MAX_MARK + 1) / EVENT_SIZE];

	FORWARD(latent_record_mark, text);
	WRITER_SECTION();

	if (!text || recorder_generation() == GENERATION_OFF)
		return;
	string_copy((char *)&events[1], MAX_MARK + 1, text);
	ring_write_payload(recorder.epoch, EVENT_MARK, 0, events,
	                   string_length((char *)&events[1]));
}

struct copy {
	struct session_map map;
	struct snapshot_time end;
};

static int take_copy(void *data)
{
	struct copy *copy = data;
	long memory = started ? record_map_blank(NULL, session_size(&map.config)) : -ENODATA;

	if (sys_failed(memory))
		return (int)memory;
	flight_ask(map.header, &(struct session_moment){ 0 });
	copy->end = running ? read_time() : stop_time;
	flight_copy(&map, (void *)memory, &copy->map);
	map.header->flight.served = map.header->flight.asked;
	return 0;
}

static int write_to(struct copy *copy, const char *path, int flags)
{
	long fd = sys(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | flags,
	              0600);
	int error;

	if (fd < 0)
		return (int)fd;
	error = snapshot_write(&copy->map, start_time, copy->end, (int)fd);
	fd = sys(close, fd);
	return error ?: (int)fd;
}

/* Devices, pipes and links are written through. */
static int write_file(struct copy *copy, const char *path)
{
	char temporary[PATH_MAX];
	struct stat status;
	int error;

	status.st_mode = S_IFREG;
	sys(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
	if (!S_ISREG(status.st_mode))
		return write_to(copy, path, O_TRUNC);
	if (string_format(temporary, sizeof(temporary), "%s.%llx.tmp", path,
	                  (unsigned long long)sys_now()) == sizeof(temporary) - 1)
		return -ENAMETOOLONG;
	error = write_to(copy, temporary, O_EXCL);
	error = error ?: (int)sys(renameat2, AT_FDCWD, temporary, AT_FDCWD, path, 0);
	if (error && error != -EEXIST)
		sys(unlinkat, AT_FDCWD, temporary, 0);
	return error;
}

int latent_record_snapshot(const char *path)
{
	struct copy copy;
	int error;

	FORWARD(latent_record_snapshot, path);
	if (!path || !*path)
		return -EINVAL;
	take_lock();
	error = module_run(take_copy, &copy);
	if (!error) {
		error = write_file(&copy, path);
		memory_free(copy.map.header, session_size(&copy.map.config));
	}
	lock_release(&lock);
	return error;
}
