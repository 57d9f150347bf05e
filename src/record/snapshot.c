#include "record/snapshot.h"

#include <errno.h>
#include <sys/utsname.h>
#include <time.h>

#include "arch_record.h"
#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "record/clock.h"
#include "record/roster.h"
#include "trace/drain/drain.h"
#include "trace/drain/flight.h"
#include "trace/write/resolution.h"
#include "trace/write/writer.h"

struct snapshot {
	const struct session_map *copy;
	int fd;
	struct trace_writer *writer;
	struct nest *nest;
	uint64_t *functions, *files; /* a bit for each that has been defined */
	struct drain_ring *rings;
	struct drain_ring **scratch;
};

#define DEFINED_BYTES (((size_t)EVENT_MAX_ID + 1) / 8)

static int write_all(void *context, const void *data, size_t size)
{
	const struct snapshot *snapshot = context;

	for (size_t done = 0; done < size;) {
		long written = sys(write, snapshot->fd, (const char *)data + done, size - done);

		if (written > 0)
			done += (size_t)written;
		else if (written != -EINTR)
			return written ? (int)written : -ENOSPC;
	}
	return 0;
}

static void *resize(void *context, void *memory, size_t old_size, size_t size)
{
	(void)context;
	if (size)
		return memory_grow(memory, old_size, size);
	memory_free(memory, old_size);
	return NULL;
}

static bool is_first_use(uint64_t *defined, uint32_t id)
{
	bool first = !(defined[id / 64] >> id % 64 & 1);

	defined[id / 64] |= UINT64_C(1) << id % 64;
	return first;
}

static void define_file(struct snapshot *snapshot, const struct roster_file *file)
{
	static const char digits[] = "0123456789abcdef";
	char build_id[2 * REQUEST_BUILD_ID + 1], *next = build_id;

	for (size_t i = 0; i < file->build_id_size; i++) {
		*next++ = digits[file->build_id[i] / 16];
		*next++ = digits[file->build_id[i] % 16];
	}
	*next = 0;
	trace_writer_module(snapshot->writer,
	                    &(struct trace_module_def){ file->id, file->path, build_id });
}

static void define_function(struct snapshot *snapshot, const struct roster_file *file, uint32_t id)
{
	const struct roster_function *function = &file->functions[id - file->first_function];
	uint64_t address = file->file_start + function->offset;
	char nameless[24];

	if (is_first_use(snapshot->files, file->id))
		define_file(snapshot, file);
	string_format(nameless, sizeof(nameless), "0x%llx", (unsigned long long)address);
	trace_writer_function(snapshot->writer,
	                      &(struct trace_function_def){ .id = id,
	                                                    .module = file->id,
	                                                    .symbol = function->symbol ?: nameless,
	                                                    .address = address });
	if (function->plan == PLAN_UNTIMED)
		trace_writer_note(snapshot->writer,
		                  &(struct trace_note_def){ TRACE_NOTE_UNTIMED, id, 0,
		                                            "it depends on its return address" });
}

static bool new_edge(struct snapshot *snapshot, uint32_t function, uint64_t position,
                     struct nest_edge *edge)
{
	const struct roster_file *file = roster_by_function(function);

	if (!file)
		return false;
	if (is_first_use(snapshot->functions, function))
		define_function(snapshot, file, function);
	edge->id = trace_writer_edge(snapshot->writer, function, NULL, 0);
	edge->function = function;
	edge->caller = roster_function_at(position - 1) ?: NEST_NO_FUNCTION;
	edge->origin = NEST_FROM_CALL;
	if (position == POSITION_SIGNAL_RETURN)
		edge->origin = NEST_FROM_SIGNAL;
	else if (position == POSITION_STACK_END)
		edge->origin = NEST_FROM_NEW_STACK;
	return true;
}

static bool answer_edge(void *context, uint32_t id, struct nest_edge *edge)
{
	struct snapshot *snapshot = context;
	uint64_t key =
		id < session_edge_limit(&snapshot->copy->config) ? snapshot->copy->edges[id] : 0;

	return new_edge(snapshot, (uint32_t)key & EVENT_MAX_ID, key >> EVENT_ID_BITS, edge);
}

static bool answer_function(void *context, uint32_t id, struct nest_edge *edge, unsigned *flags)
{
	*flags = 0;
	return new_edge(context, id, POSITION_UNKNOWN, edge);
}

bool snapshot_thread_lives(const struct session_thread *slot)
{
	return slot->pid == sys(getpid) &&
	       (!slot->tid || sys(tgkill, slot->pid, slot->tid, 0) != -ESRCH);
}

/* Leaves @name as it is if the thread has gone. */
static void read_thread_name(const struct session_thread *slot, char name[16])
{
	char path[48], line[16 + 1];
	size_t length;

	string_format(path, sizeof(path), "/proc/self/task/%d/comm", slot->tid);
	length = sys_read_text(path, line, sizeof(line));
	if (length)
		string_copy(name, length, line); /* without the newline */
}

static struct nest_thread *begin_thread(void *context, struct drain_ring *ring)
{
	struct snapshot *snapshot = context;
	const struct session_thread *slot = ring->slot;
	uint32_t id = (uint32_t)(slot - snapshot->copy->threads) + 1;
	char name[sizeof(slot->program)];

	string_copy(name, sizeof(name), slot->program);
	trace_writer_process(snapshot->writer,
	                     &(struct trace_process_def){ .id = slot->process,
	                                                  .pid = (uint32_t)slot->pid,
	                                                  .name = name });
	read_thread_name(slot, name);
	trace_writer_thread(snapshot->writer,
	                    &(struct trace_thread_def){ .id = id,
	                                                .process = slot->process,
	                                                .tid = (uint32_t)slot->tid,
	                                                .name = name });
	return nest_thread_begin(snapshot->nest,
	                         &(struct nest_thread_info){ id, slot->process, slot->stack_top,
	                                                     slot->stack_size, slot->fork });
}

/* Long division, since the product may not fit in 64 bits. */
static uint64_t ratio(uint64_t ns, uint64_t ticks)
{
	uint64_t scale = ns / ticks, rest = ns % ticks;

	for (int bit = 0; bit < 32; bit++) {
		scale = 2 * scale + 2 * rest / ticks;
		rest = 2 * rest % ticks;
	}
	return scale;
}

static uint64_t scale_between(struct snapshot_time start, struct snapshot_time end)
{
	return ratio(end.ns - start.ns, max(end.ticks - start.ticks, UINT64_C(1)));
}

static void write_events(struct snapshot *snapshot, struct snapshot_time start,
                         struct snapshot_time end)
{
	const struct session_map *copy = snapshot->copy;
	uint64_t scale = scale_between(start, end);
	struct drain drain = {
		.map = copy,
		.clock = { end.ticks & EVENT_TIME_MASK, end.ns, scale,
		           trace_reading_cost(clock_read_exactly, scale) },
		.context = snapshot,
		.begin = begin_thread,
	};
	size_t count = 0;

	for (uint32_t at = 0; at < copy->config.threads; at++) {
		if (!(copy->header->used_threads[at / 64] >> at % 64 & 1))
			continue;
		snapshot->rings[count].slot = &copy->threads[at];
		snapshot->scratch[count] = &snapshot->rings[count];
		count++;
	}
	drain_round(&drain, snapshot->scratch, count, end.ticks & EVENT_TIME_MASK);
	for (struct drain_ring *ring = snapshot->rings; ring < snapshot->rings + count; ring++) {
		if (ring->nest && !flight_lacks_end(ring->slot) &&
		    snapshot_thread_lives(ring->slot))
			nest_thread_seen(ring->nest, end.ns);
		drain_retire(&drain, ring);
	}
}

static void note_lack(struct snapshot *snapshot, const char *what, uint64_t count)
{
	char text[96];

	string_format(text, sizeof(text), "%s: %llu", what, (unsigned long long)count);
	if (count)
		trace_writer_note(
			snapshot->writer,
			&(struct trace_note_def){ .kind = TRACE_NOTE_MISSING, .text = text });
}

static void describe(struct snapshot *snapshot, struct snapshot_time start,
                     struct snapshot_time end)
{
	const struct session_status *status = &snapshot->copy->header->status;
	bool monotonic = snapshot->copy->config.clock == SESSION_CLOCK_MONOTONIC;
	struct timespec now = { 0 };
	bool overwritten = false;
	struct utsname machine;
	struct trace_run run;

	bytes_fill(&run, 0, sizeof(run));
	machine.nodename[0] = 0;
	sys(uname, &machine);
	sys(clock_gettime, CLOCK_REALTIME, &now);
	run.command = program_invocation_name;
	run.host = machine.nodename;
	run.recorder = "liblatent";
	run.clock = monotonic ? "monotonic" : "tsc";
	run.reason = "latent_record_snapshot()";
	run.resolution_ns =
		monotonic ? 1 : trace_resolution(arch_counter, scale_between(start, end));
	run.start_ns = start.ns;
	run.start_unix_ns = (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec -
	                    (sys_now() - start.ns);
	run.end_ns = end.ns;
	run.ending = TRACE_ENDING_SNAPSHOT;
	trace_writer_run(snapshot->writer, &run);
	for (uint32_t at = 0; at < snapshot->copy->config.threads; at++)
		overwritten |= flight_lacks_start(&snapshot->copy->threads[at]);
	if (overwritten)
		trace_writer_note(
			snapshot->writer,
			&(struct trace_note_def){ .kind = TRACE_NOTE_OVERWRITTEN,
		                                  .text = "older events were overwritten" });
	note_lack(snapshot, "sites that could not be patched", status->passed_over);
	note_lack(snapshot, "the error with which patching a module failed",
	          (uint64_t)-status->patch_error);
	note_lack(snapshot, "calls that could not be timed", status->without_edge);
	note_lack(snapshot, "events of threads that got no ring", status->without_thread);
}

static int write_trace(struct snapshot *snapshot, struct snapshot_time start,
                       struct snapshot_time end)
{
	struct trace_sink sink = { snapshot, write_all, resize, NULL };
	struct nest_options options;
	int error = -ENOMEM;

	snapshot->writer = trace_writer_create(&sink);
	if (!snapshot->writer)
		return error;
	bytes_fill(&options, 0, sizeof(options));
	options.writer = snapshot->writer;
	options.context = snapshot;
	options.edge = answer_edge;
	options.function = answer_function;
	snapshot->nest = nest_create(&options);
	if (snapshot->nest) {
		describe(snapshot, start, end);
		write_events(snapshot, start, end);
		error = nest_finish(snapshot->nest, end.ns);
		nest_destroy(snapshot->nest);
	}
	return trace_writer_close(snapshot->writer) ?: error;
}

int snapshot_write(struct session_map *copy, struct snapshot_time start, struct snapshot_time end,
                   int fd)
{
	size_t threads = copy->config.threads;
	size_t size = 2 * DEFINED_BYTES + threads * (sizeof(struct drain_ring) + sizeof(void *));
	struct snapshot snapshot = { .copy = copy, .fd = fd, .functions = memory_alloc(size) };
	int error;

	if (!snapshot.functions)
		return -ENOMEM;
	snapshot.files = snapshot.functions + DEFINED_BYTES / sizeof(uint64_t);
	snapshot.rings = (void *)(snapshot.files + DEFINED_BYTES / sizeof(uint64_t));
	snapshot.scratch = (void *)(snapshot.rings + threads);
	flight_cut(copy, end.ticks);
	error = write_trace(&snapshot, start, end);
	memory_free(snapshot.functions, size);
	return error;
}
