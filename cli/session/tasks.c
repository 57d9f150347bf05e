#include "cli/session/tasks.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/base/clock.h"
#include "cli/base/procfs.h"
#include "cli/session/copy.h"
#include "trace/drain/flight.h"
#include "trace/drain/trim.h"

#define UNNUMBERED UINT32_MAX
#define NAME_CHECK_NS (250 * NSEC_PER_MSEC)

static struct process *find_process(const struct tasks *tasks, uint32_t number)
{
	array_for_each(process, &tasks->processes)
		if ((*process)->number == number && number != UNNUMBERED)
			return *process;
	return NULL;
}

static bool is_foreign(const struct tasks *tasks, const struct process *process)
{
	return process->pid_namespace && tasks->pid_namespace &&
	       process->pid_namespace != tasks->pid_namespace;
}

/* A new program still waits for its first answer. A forked child may be gone, or run another. */
static char *command_of(const struct process *process, const struct process *parent)
{
	if (parent && parent->command)
		return xstrdup(parent->command);
	return process->replaced ? NULL : proc_command(process->pid);
}

static struct process *add_process(struct tasks *tasks, const struct session_thread *slot)
{
	const struct process *parent = find_process(tasks, slot->parent);
	struct process *process = xcalloc(1, sizeof(*process));

	process->number = slot->process;
	process->image = slot->image;
	process->own_pid = process->pid = max(slot->pid, 0);
	process->pid_namespace = slot->pid_namespace;
	/* One that cannot see /proc is taken to be where its parent is. */
	if (!process->pid_namespace && parent)
		process->pid_namespace = parent->pid_namespace;
	if (is_foreign(tasks, process))
		process->pid = proc_find_process(process->pid_namespace, process->own_pid);
	array_for_each(other, &tasks->processes) {
		/* It was attached to, and had no number yet. */
		if ((*other)->number == UNNUMBERED && (*other)->pid == process->pid) {
			(*other)->number = process->number;
			(*other)->image = process->image;
			(*other)->pid_namespace = process->pid_namespace;
			free(process);
			return *other;
		}
	}
	/* With dlmopen() one program can hold two runtimes, and then both go on. */
	array_for_each(other, &tasks->processes)
		if (process->pid && (*other)->pid == process->pid &&
		    (*other)->image != process->image)
			((*other)->number < process->number ? *other : process)->replaced = true;
	process->id = ++tasks->process_count;
	process->parent_pid = parent ? parent->pid : 0;
	process->command = command_of(process, parent);
	array_push(&tasks->processes, process);
	return process;
}

/* A thread that had calls running at the attach is known before it claims a slot. */
static struct task *find_slotless(const struct tasks *tasks, const struct process *process, int tid)
{
	array_for_each(task, &tasks->live)
		if (!(*task)->thread.ring.slot && (*task)->process == process &&
		    (*task)->tid == tid && !(*task)->ended)
			return *task;
	return NULL;
}

static struct task *add_task(struct tasks *tasks, struct session_thread *slot)
{
	struct process *process = find_process(tasks, slot->process) ?: add_process(tasks, slot);
	int own_tid = max(slot->tid, 0);
	int tid = is_foreign(tasks, process) ? proc_find_thread(process->pid, own_tid) : own_tid;
	struct task *task = find_slotless(tasks, process, tid);

	if (task) {
		task->thread.ring.slot = slot;
		return task;
	}
	task = *array_push(&tasks->live, xcalloc(1, sizeof(*task)));
	task->thread = source_thread_of(slot);
	task->thread.process = process->id;
	task->thread.pid = (uint32_t)(process->pid ?: process->own_pid);
	task->thread.parent_pid = (uint32_t)process->parent_pid;
	task->thread.command = process->command;
	task->thread.is_foreign = is_foreign(tasks, process);
	task->thread.tid = (uint32_t)tid ?: task->thread.tid;
	task->process = process;
	task->tid = tid;
	task->order = ++tasks->order;
	task->found_ns = task->named_ns = clock_ns(CLOCK_MONOTONIC);
	process->threads++;
	if (!process->replaced)
		proc_thread_name(process->pid, tid, task->thread.name);
	return task;
}

struct task *tasks_add_early(struct tasks *tasks, int pid, int tid, uint64_t ns)
{
	struct session_thread slot = { .process = UNNUMBERED, .pid = pid, .tid = tid };
	struct task *task;

	proc_thread_name(pid, pid, slot.program);
	task = add_task(tasks, &slot);
	task->thread.ring.slot = NULL;
	task->thread.is_foreign = proc_pid_namespace(pid) != tasks->pid_namespace;
	task->thread.seen_ns = task->thread.running_ns = ns;
	return task;
}

void tasks_add_running(struct tasks *tasks, int pid, int tid, running_calls calls, uint64_t ns)
{
	struct source_thread *thread = &tasks_add_early(tasks, pid, tid, ns)->thread;

	thread->running = calls.items;
	thread->running_count = calls.count;
}

void tasks_discover(struct tasks *tasks)
{
	const struct session_map *map = tasks->map;

	for (uint32_t word = 0; word * 64 < map->config.threads; word++) {
		uint64_t fresh = map->header->used_threads[word] & ~tasks->known[word];

		for (; fresh; fresh &= fresh - 1) {
			uint32_t at = word * 64 + (uint32_t)__builtin_ctzll(fresh);

			if (at < map->config.threads &&
			    atomic_load_explicit(&map->threads[at].ready, memory_order_acquire)) {
				tasks->known[word] |= fresh & -fresh;
				add_task(tasks, &map->threads[at]);
			}
		}
	}
}

void tasks_init(struct tasks *tasks, const struct session_map *map, struct pipeline *pipeline)
{
	*tasks = (struct tasks){ .map = map,
		                 .pipeline = pipeline,
		                 .pid_namespace = proc_pid_namespace(getpid()) };
}

static void write_absences(struct tasks *tasks, struct task *task)
{
	struct source_thread *thread = &task->thread;

	if (!tasks->switches.buffers.count)
		return;
	/* A thread can wait many times in a call that was running, and never write an event. */
	if (thread->running_count && pipeline_define_thread(tasks->pipeline, thread))
		task->first_ns = thread->running_ns;
	if (task->first_ns)
		switches_write(&tasks->switches, task->tid, tasks->pipeline, thread,
		               task->first_ns);
}

/* The writer puts a wait into the call that waited only if it hears of the wait first. */
void tasks_feeding(struct tasks *tasks, struct source_thread *thread, uint64_t first_ns)
{
	struct task *task = container_of(thread, struct task, thread);

	task->first_ns = task->first_ns ?: first_ns;
	switches_poll(&tasks->switches);
	write_absences(tasks, task);
}

/* Signal 0 is not sent: it only asks. A process that cannot be seen keeps its slots to the end. */
static bool process_has_ended(const struct process *process)
{
	return process->replaced || (process->pid && kill(process->pid, 0) && errno == ESRCH);
}

static bool task_has_ended(const struct task *task)
{
	if (!task->tid || task->process->replaced)
		return process_has_ended(task->process);
	return syscall(SYS_tgkill, task->process->pid, task->tid, 0) && errno == ESRCH;
}

static void rename_task(struct tasks *tasks, struct task *task, const char name[THREAD_NAME_SIZE])
{
	struct source_thread *thread = &task->thread;

	if (!*name || !strcmp(name, thread->name))
		return;
	memcpy(thread->name, name, THREAD_NAME_SIZE);
	if (tasks->pipeline)
		pipeline_rename_thread(tasks->pipeline, thread);
}

static void take_last_name(struct tasks *tasks, struct task *task)
{
	char name[THREAD_NAME_SIZE] = "";

	if (task->thread.ring.slot)
		memcpy(name, task->thread.ring.slot->last_name, sizeof(name) - 1);
	if (!*name && !task->process->replaced)
		switches_name(&tasks->switches, task->tid, name);
	rename_task(tasks, task, name);
}

static void read_name(struct tasks *tasks, struct task *task, uint64_t now_ns)
{
	char name[THREAD_NAME_SIZE];

	task->events_at_check = task->thread.ring.events;
	task->named_ns = now_ns;
	if (proc_thread_name(task->process->pid, task->tid, name))
		rename_task(tasks, task, name);
}

/* Threads mostly take their names early in life, so the looks at an idle one get ever rarer. */
static bool name_is_due(const struct task *task, uint64_t now_ns)
{
	uint64_t pause = task->named_ns - task->found_ns;

	if (task->thread.ring.events != task->events_at_check)
		pause = min(pause, (uint64_t)NAME_CHECK_NS);
	return now_ns > task->named_ns + pause;
}

static void forget_processes(struct tasks *tasks, bool all)
{
	size_t kept = 0;

	array_for_each(item, &tasks->processes) {
		struct process *process = *item;

		if (!all && (process->threads || !process_has_ended(process))) {
			tasks->processes.items[kept++] = process;
			continue;
		}
		if (tasks->pipeline)
			nest_process_end(tasks->pipeline->nest, process->id);
		free(process->command);
		free(process);
	}
	tasks->processes.count = kept;
}

void tasks_check(struct tasks *tasks, uint64_t now_ns)
{
	uint32_t slots = tasks->map->config.threads;
	bool is_full = session_count_used(tasks->map->header->used_threads, slots) >= slots;
	size_t running = 0;

	/* Slots that were taken since the last round may belong to threads that are gone again. */
	if (is_full)
		tasks_discover(tasks);
	array_for_each(task, &tasks->live) {
		if (!(*task)->ended && task_has_ended(*task)) {
			(*task)->ended = (*task)->thread.ring.ended = true;
			(*task)->ended_at = now_ns;
		}
		if (!(*task)->ended) {
			if (name_is_due(*task, now_ns))
				read_name(tasks, *task, now_ns);
			(*task)->thread.seen_ns = now_ns;
			running++;
		}
	}
	/* A slot may be taken and have no task, if its thread was killed while taking it. */
	tasks->map->header->crowded = is_full && running == tasks->live.count;
	forget_processes(tasks, false);
}

static void free_task(struct task *task)
{
	free(task->thread.running);
	task->process->threads--;
	free(task);
}

static void forget_slot(struct tasks *tasks, const struct session_thread *slot)
{
	size_t at = (size_t)(slot - tasks->map->threads);

	tasks->known[at / 64] &= ~(UINT64_C(1) << at % 64);
}

static void retire(struct tasks *tasks, struct task *task)
{
	if (!task->process->replaced)
		write_absences(tasks, task);
	take_last_name(tasks, task);
	pipeline_end_thread(tasks->pipeline, &task->thread);
	if (task->thread.ring.slot)
		forget_slot(tasks, task->thread.ring.slot);
	free_task(task);
}

/* The block of a request that is being answered must not go to another thread meanwhile. */
static bool may_go(const struct task *task)
{
	return task->ended && !task->asking;
}

uint64_t tasks_take_cpu_ns(struct tasks *tasks, uint64_t elapsed_ns)
{
	uint64_t sum = 0;

	array_for_each(each, &tasks->processes) {
		struct process *process = *each;
		uint64_t before = process->cpu_ns;
		struct timespec time = { 0 };
		clockid_t clock;

		if (!process->threads || process->replaced)
			continue;
		if (process->pid &&
		    (clock_getcpuclockid(process->pid, &clock) || clock_gettime(clock, &time)))
			continue;
		process->cpu_ns = (uint64_t)time.tv_sec * NSEC_PER_SEC + (uint64_t)time.tv_nsec;
		sum += before && process->cpu_ns >= before ? process->cpu_ns - before : elapsed_ns;
	}
	return sum;
}

uint64_t tasks_drain(struct tasks *tasks, const struct nest_clock *clock, uint64_t now_ticks)
{
	uint64_t events;
	size_t kept = 0;

	switches_poll(&tasks->switches);
	tasks->scratch.count = 0;
	array_for_each(task, &tasks->live)
		if ((*task)->thread.ring.slot)
			array_push(&tasks->scratch, &(*task)->thread.ring);
	events = pipeline_drain(tasks->pipeline, tasks->scratch.items, tasks->scratch.count, clock,
	                        now_ticks);
	array_for_each(task, &tasks->live) {
		const struct drain_ring *ring = &(*task)->thread.ring;

		if (!(*task)->process->replaced)
			write_absences(tasks, *task);
		if (may_go(*task) && (!ring->slot || drain_is_empty(&tasks->pipeline->drain, ring)))
			retire(tasks, *task);
		else
			tasks->live.items[kept++] = *task;
	}
	tasks->live.count = kept;
	switches_forget(&tasks->switches, ticks_ns(clock, now_ticks));
	return events;
}

void tasks_copy(struct tasks *tasks, struct arena_copy *copy)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	tasks_discover(tasks);
	tasks_check(tasks, now_ns);
	copy->threads = xcalloc(tasks->live.count, sizeof(*copy->threads));
	copy->thread_count = 0;
	switches_poll(&tasks->switches);
	copy->off_cpu = tasks->switches.buffers.count;
	copy->unsure_ns = tasks->switches.unsure_ns;
	array_for_each(task, &tasks->live) {
		if (!(*task)->ended)
			read_name(tasks, *task, now_ns);
		take_last_name(tasks, *task);
		arena_copy_add(copy, (*task)->thread, tasks->map);
		switches_copy(&tasks->switches, (*task)->process->replaced ? 0 : (*task)->tid,
		              &copy->threads[copy->thread_count - 1]);
	}
}

static int last_ended_first(const void *a, const void *b)
{
	const struct task *left = *(struct task *const *)a, *right = *(struct task *const *)b;

	if (left->ended_at != right->ended_at)
		return left->ended_at < right->ended_at ? 1 : -1;
	return (left->order < right->order) - (left->order > right->order);
}

static uint32_t blocks_of(const struct task *task)
{
	const struct session_thread *slot = task->thread.ring.slot;

	return slot ? session_blocks_held(slot) : 0;
}

/*
 * Threads that have ended may have half of the blocks and slots that the others leave. They lose no
 * blocks while the pool has room, as after a crash that has ended them all.
 */
void tasks_evict(struct tasks *tasks, uint64_t stale_ns)
{
	const struct session_map *map = tasks->map;
	int64_t blocks = map->config.blocks, slots = map->config.threads;
	uint64_t first_end_ns = UINT64_MAX;
	bool any_runs = false;
	size_t kept = 0;

	array_for_each(task, &tasks->live) {
		blocks -= (int64_t)blocks_of(*task) * ((*task)->ended ? 2 : 1);
		slots -= (*task)->ended ? 2 : 1;
		any_runs |= !(*task)->ended;
		if (may_go(*task) && (*task)->thread.ring.slot)
			first_end_ns = min(first_end_ns, (*task)->ended_at);
	}
	if (!any_runs || !trim_is_needed(map))
		blocks = max(blocks, (int64_t)0);
	if (first_end_ns == UINT64_MAX || (blocks >= 0 && slots >= 0 && first_end_ns >= stale_ns))
		return;
	array_sort(&tasks->live, last_ended_first);
	for (size_t i = tasks->live.count; i--;) {
		struct task *task = tasks->live.items[i];

		if (!may_go(task) || !task->thread.ring.slot)
			continue;
		if (blocks >= 0 && slots >= 0 && task->ended_at >= stale_ns)
			break;
		blocks += 2 * (int64_t)blocks_of(task);
		slots += 2;
		flight_free_thread(map, task->thread.ring.slot);
		forget_slot(tasks, task->thread.ring.slot);
		free_task(task);
		tasks->live.items[i] = NULL;
	}
	array_for_each(task, &tasks->live)
		if (*task)
			tasks->live.items[kept++] = *task;
	tasks->live.count = kept;
}

void tasks_finish(struct tasks *tasks, uint64_t end_ns)
{
	switches_end(&tasks->switches, end_ns);
	array_for_each(task, &tasks->live)
		retire(tasks, *task);
	tasks->live.count = 0;
	forget_processes(tasks, true);
	switches_summarise(&tasks->switches, tasks->pipeline);
}

void tasks_free(struct tasks *tasks)
{
	array_for_each(task, &tasks->live)
		free_task(*task);
	tasks->pipeline = NULL;
	forget_processes(tasks, true);
	switches_close(&tasks->switches);
	array_free(&tasks->live);
	array_free(&tasks->processes);
	array_free(&tasks->scratch);
}
