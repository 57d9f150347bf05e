/*
 * The kernel writes a buffer for each CPU, so a thread may leave in one and come back in another.
 * Records are therefore sorted, and held back until all that are earlier must have been written.
 */
#include "cli/session/switches.h"

#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/session/timebase.h"
#include "common/digits.h"

/* What an ordinary user may lock for each CPU, unless perf_event_mlock_kb has been changed. */
#define BUFFER_SIZE (512U << 10)
#define LONGEST_RECORD 128
/* A thread's name is asked for until the recorder has noticed its end. */
#define KEEP_ENDED_NS NSEC_PER_SEC
/* What a flight recorder keeps. The writer can place fewer than 65,536 for one thread. */
#define KEPT_ABSENCES (1U << 20)
#define THREAD_ABSENCES 65000U
#define KEPT_THREADS 4096U

struct switch_buffer {
	struct perf_event_mmap_page *page; /* NULL until the CPU has an event */
	size_t size;                       /* of the data */
	int fd;
};

struct switch_record {
	uint64_t ns, order;
	uint32_t type, misc;
	uint32_t tid, parent;
	char name[THREAD_NAME_SIZE];
};

struct switch_thread {
	uint32_t tid;
	struct off_cpu_time open; /* if it has a start */
	ARRAY(struct off_cpu_time) absences;
	uint64_t trimmed_ns; /* earlier ones have been dropped */
	char name[THREAD_NAME_SIZE];
	uint64_t ended_ns;
};

/* What sample_type puts at the end of every record. */
struct trailer {
	uint32_t pid, tid;
	uint64_t ns;
};

static size_t header_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

/* Other recordings may have used up some of the user's allowance. */
static int map_buffer(struct switch_buffer *buffer, int fd)
{
	for (size_t size = BUFFER_SIZE; size >= header_size(); size /= 2) {
		void *memory =
			mmap(NULL, header_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (memory != MAP_FAILED) {
			*buffer = (struct switch_buffer){ memory, size, fd };
			return 0;
		}
	}
	return -ENOBUFS;
}

static int watch_thread(struct switches *switches, int tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.disabled = !tid,
		.enable_on_exec = !tid,
		.inherit = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.comm = true,
		.task = true,
		.context_switch = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};

	array_for_each(buffer, &switches->buffers) {
		int fd = (int)syscall(SYS_perf_event_open, &attr, tid,
		                      buffer - switches->buffers.items, -1, PERF_FLAG_FD_CLOEXEC);

		if (fd < 0 && (errno == ENODEV || errno == ESRCH))
			continue; /* the CPU is offline, or the thread has ended */
		if (fd < 0)
			return -errno;
		array_push(&switches->fds, fd);
		if (!buffer->page && map_buffer(buffer, fd))
			return -ENOBUFS;
		if (buffer->fd != fd && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd))
			return -errno;
	}
	return 0;
}

static struct switch_thread *thread_of(struct switches *switches, uint32_t tid)
{
	struct switch_thread *thread = (void *)trace_map_get(&switches->by_tid, tid);

	if (!thread) {
		thread = *array_push(&switches->threads, xcalloc(1, sizeof(*thread)));
		thread->tid = tid;
		trace_map_put(&switches->by_tid, tid, (uintptr_t)thread);
	}
	return thread;
}

/* Returns how many threads were new. One that has inherited its events is known from its birth. */
static int watch_new_threads(struct switches *switches, DIR *folder)
{
	int count = 0;

	rewinddir(folder);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
		struct switch_thread *thread;
		int error;

		switches_poll(switches);
		if (!tid || trace_map_get(&switches->by_tid, tid))
			continue;
		thread = thread_of(switches, tid);
		error = watch_thread(switches, (int)tid);
		if (error)
			return error;
		/* No record tells of a wait that has begun already. */
		if (proc_state((int)tid) != 'R')
			thread->open.start_ns = clock_ns(CLOCK_MONOTONIC);
		count++;
	}
	return count;
}

/* A thread that is not watched yet may start another meanwhile. */
static int watch_process(struct switches *switches, int pid)
{
	char *path = xasprintf("/proc/%d/task", pid);
	DIR *folder = opendir(path);
	int result = 1;
	struct rlimit files;

	free(path);
	if (!folder)
		return -ESRCH;
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	for (int pass = 0; pass < 8 && result > 0; pass++)
		result = watch_new_threads(switches, folder);
	closedir(folder);
	return min(result, 0);
}

int switches_open(struct switches *switches, int pid)
{
	int error;

	for (long cpu = sysconf(_SC_NPROCESSORS_CONF); cpu > 0; cpu--)
		array_push(&switches->buffers, (struct switch_buffer){ 0 });
	error = pid ? watch_process(switches, pid) : watch_thread(switches, 0);
	if (!error && !switches->fds.count)
		error = -ENODEV;
	if (error)
		switches_close(switches);
	return error;
}

void switches_add(struct switches *switches, int pid)
{
	int error = switches->buffers.count ? watch_process(switches, pid) : 0;

	if (!error || error == -ESRCH)
		return;
	switches->overflowed = true;
	switches->unsure_ns = UINT64_MAX;
}

void switches_close(struct switches *switches)
{
	array_for_each(buffer, &switches->buffers)
		if (buffer->page)
			munmap(buffer->page, header_size() + buffer->size);
	array_for_each(fd, &switches->fds)
		close(*fd);
	array_for_each(thread, &switches->threads) {
		array_free(&(*thread)->absences);
		free(*thread);
	}
	array_free(&switches->buffers);
	array_free(&switches->fds);
	array_free(&switches->records);
	array_free(&switches->threads);
	trace_map_free(&switches->by_tid);
}

static void copy_out(void *to, const struct switch_buffer *buffer, uint64_t at, size_t size)
{
	const char *data = (const char *)buffer->page + buffer->page->data_offset;
	size_t start = at % buffer->size, first = min(size, buffer->size - start);

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

static void read_record(struct switches *switches, const struct switch_buffer *buffer, uint64_t at,
                        const struct perf_event_header *header)
{
	struct switch_record record = { .type = header->type, .misc = header->misc };
	union {
		struct {
			uint32_t pid, parent_pid, tid, parent;
		} task;
		struct {
			uint32_t pid, tid;
			char name[THREAD_NAME_SIZE];
		} comm;
		struct {
			uint64_t id, count;
		} lost;
	} body = { 0 };
	struct trailer trailer;

	copy_out(&body, buffer, at + sizeof(*header),
	         min(sizeof(body), header->size - sizeof(*header)));
	copy_out(&trailer, buffer, at + header->size - sizeof(trailer), sizeof(trailer));
	record.ns = trailer.ns;
	record.tid = trailer.tid;
	record.order = switches->order++;
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
		record.tid = body.task.tid;
		record.parent = body.task.parent;
	} else if (header->type == PERF_RECORD_COMM) {
		record.tid = body.comm.tid;
		memcpy(record.name, body.comm.name, sizeof(record.name) - 1);
	} else if (header->type == PERF_RECORD_LOST) {
		switches->lost += body.lost.count;
	}
	array_push(&switches->records, record);
}

static uint64_t head_of(const struct switch_buffer *buffer)
{
	return __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
}

static void read_buffer(struct switches *switches, const struct switch_buffer *buffer)
{
	uint64_t head = head_of(buffer), at = buffer->page->data_tail;
	bool full = head - at > buffer->size - LONGEST_RECORD;
	struct perf_event_header header;

	for (; at < head; at += header.size) {
		copy_out(&header, buffer, at, sizeof(header));
		if (header.size < sizeof(header) + sizeof(struct trailer))
			break;
		read_record(switches, buffer, at, &header);
	}
	__atomic_store_n(&buffer->page->data_tail, head, __ATOMIC_RELEASE);
	/* The kernel tells of a loss only with the CPU's next record, which may come late. */
	if (full && switches->records.count) {
		switches->doubt_ns =
			min(switches->doubt_ns ?: UINT64_MAX, array_last(&switches->records)->ns);
		switches->overflowed = true;
	}
}

/* After a loss, a thread that comes back may have been back and away since it was seen to go. */
static void apply_switch(const struct switches *switches, struct switch_thread *thread,
                         const struct switch_record *record)
{
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		thread->open =
			(struct off_cpu_time){ .start_ns = record->ns,
			                       .preempted = record->misc &
			                                    PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };
		return;
	}
	thread->open.end_ns = record->ns;
	if (thread->open.start_ns && (!switches->doubt_ns || record->ns <= switches->doubt_ns))
		array_push(&thread->absences, thread->open);
	thread->open.start_ns = 0;
}

static void apply(struct switches *switches, const struct switch_record *record)
{
	struct switch_thread *thread = thread_of(switches, record->tid);

	switch (record->type) {
	case PERF_RECORD_SWITCH:
		apply_switch(switches, thread, record);
		break;
	case PERF_RECORD_FORK:
		memmove(thread->name, thread_of(switches, record->parent)->name,
		        sizeof(thread->name));
		thread->ended_ns = thread->open.start_ns = 0;
		break;
	case PERF_RECORD_COMM:
		memcpy(thread->name, record->name, sizeof(thread->name));
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			thread->name[0] = '\0';
		break;
	case PERF_RECORD_EXIT:
		thread->ended_ns = record->ns;
		break;
	default:
		break;
	}
}

static int compare_records(const void *a, const void *b)
{
	const struct switch_record *left = a, *right = b;

	if (left->ns != right->ns)
		return left->ns < right->ns ? -1 : 1;
	return left->order < right->order ? -1 : left->order > right->order;
}

void switches_poll(struct switches *switches)
{
	bool any = switches->records.count;
	size_t kept = 0;
	uint64_t now;

	array_for_each(buffer, &switches->buffers)
		any = any || (buffer->page && head_of(buffer) != buffer->page->data_tail);
	if (!any)
		return;
	now = clock_ns(CLOCK_MONOTONIC);
	array_for_each(buffer, &switches->buffers)
		if (buffer->page)
			read_buffer(switches, buffer);
	array_sort(&switches->records, compare_records);
	array_for_each(record, &switches->records) {
		if (record->ns <= now)
			apply(switches, record);
		else
			switches->records.items[kept++] = *record;
	}
	switches->records.count = kept;
	if (!switches->doubt_ns)
		return;
	array_for_each(thread, &switches->threads)
		(*thread)->open.start_ns = 0;
	switches->doubt_ns = 0;
	switches->unsure_ns = max(switches->unsure_ns, now);
}

void switches_summarise(const struct switches *switches, struct pipeline *pipeline)
{
	if (switches->overflowed || switches->lost)
		pipeline_missing(
			pipeline,
			"some time off the CPU is missing: threads switched faster than the recorder read, and at least %s switches were lost",
			format_count(max(switches->lost, UINT64_C(1))).text);
	if (switches->unplaced)
		pipeline_missing(
			pipeline,
			"some time off the CPU is missing from its calls: a thread waited too many times with no event in between\n"
			"Record a function that it calls between its waits, with -P or --libcalls.");
}

void switches_write(struct switches *switches, int tid, struct pipeline *pipeline,
                    const struct source_thread *thread, uint64_t since_ns)
{
	struct switch_thread *known = (void *)trace_map_get(&switches->by_tid, (uint32_t)tid);

	if (!known)
		return;
	array_for_each(absence, &known->absences) {
		absence->start_ns = max(absence->start_ns, since_ns);
		switches->unplaced |= !pipeline_off_cpu(pipeline, thread, *absence);
	}
	known->absences.count = 0;
}

void switches_end(struct switches *switches, uint64_t ns)
{
	switches_poll(switches);
	array_for_each(thread, &switches->threads)
		if (!(*thread)->ended_ns)
			apply_switch(switches, *thread, &(struct switch_record){ .ns = ns });
}

bool switches_name(const struct switches *switches, int tid, char name[THREAD_NAME_SIZE])
{
	const struct switch_thread *thread =
		(void *)trace_map_get(&switches->by_tid, (uint32_t)tid);

	if (!thread || !thread->name[0])
		return false;
	memcpy(name, thread->name, THREAD_NAME_SIZE);
	return true;
}

void switches_copy(const struct switches *switches, int tid, struct source_thread *thread)
{
	const struct switch_thread *known = (void *)trace_map_get(&switches->by_tid, (uint32_t)tid);
	size_t first, count = 0;

	if (!tid || !known)
		return;
	first = known->absences.count - min(known->absences.count, (size_t)THREAD_ABSENCES);
	thread->absences = xcalloc(known->absences.count - first + 1, sizeof(*thread->absences));
	thread->absences_ns = first ? known->absences.items[first - 1].end_ns : known->trimmed_ns;
	for (size_t i = first; i < known->absences.count; i++)
		thread->absences[count++] = known->absences.items[i];
	if (known->open.start_ns && !known->ended_ns)
		thread->absences[count++] = (struct off_cpu_time){ known->open.start_ns, UINT64_MAX,
			                                           known->open.preempted };
	thread->absence_count = count;
}

static void keep_newest(struct switch_thread *thread, size_t count)
{
	__typeof__(thread->absences) all = thread->absences;

	thread->trimmed_ns = all.items[all.count - count - 1].end_ns;
	thread->absences = (__typeof__(all)){ 0 };
	for (size_t i = all.count - count; i < all.count; i++)
		array_push(&thread->absences, all.items[i]);
	array_free(&all);
}

static void free_thread(struct switches *switches, struct switch_thread *thread)
{
	trace_map_take(&switches->by_tid, thread->tid);
	array_free(&thread->absences);
	free(thread);
}

void switches_trim(struct switches *switches)
{
	size_t count = switches->threads.count, kept = 0;
	size_t share = min(KEPT_ABSENCES / max(count, (size_t)1) + 1, (size_t)THREAD_ABSENCES);

	array_for_each(item, &switches->threads) {
		struct switch_thread *thread = *item;

		if (thread->ended_ns && count > KEPT_THREADS) {
			switches->unsure_ns = max(switches->unsure_ns, thread->ended_ns);
			free_thread(switches, thread);
			count--;
			continue;
		}
		if (thread->absences.count >= 2 * share)
			keep_newest(thread, share);
		switches->threads.items[kept++] = thread;
	}
	switches->threads.count = kept;
}

void switches_forget(struct switches *switches, uint64_t ns)
{
	size_t threads = 0;

	array_for_each(item, &switches->threads) {
		struct switch_thread *thread = *item;
		size_t kept = 0;

		array_for_each(absence, &thread->absences)
			if (absence->end_ns >= ns)
				thread->absences.items[kept++] = *absence;
		thread->absences.count = kept;
		if (!thread->ended_ns || thread->ended_ns + KEEP_ENDED_NS > ns)
			switches->threads.items[threads++] = thread;
		else
			free_thread(switches, thread);
	}
	switches->threads.count = threads;
}
