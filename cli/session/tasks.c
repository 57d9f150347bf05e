#include "cli/session/tasks.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/procfs.h"
#include "trace/drain/flight.h"
#include "trace/write/writer.h"

#define UNNUMBERED UINT32_MAX
#define NAME_CHECK_NS (250 * NSEC_PER_MSEC)

static struct process *find_process(const struct tasks *tasks, uint32_t number)
{
	array_for_each(process, &tasks->processes)
		if ((*process)->number == number)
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
			(*other)->pid_namespace = process->pid_namespace;
			free(process);
			return *other;
		}
	}
	array_for_each(other, &tasks->processes)
		if (process->pid && (*other)->pid == process->pid)
			((*other)->number < process->number ? *other : process)->replaced = true;
	process->command = command_of(process, parent);
	array_push(&tasks->processes, process);
	return process;
}

static struct task *find_stand_in(const struct tasks *tasks, const struct process *process, int tid)
{
	array_for_each(task, &tasks->live)
		if ((*task)->stand_in && (*task)->process == process && (*task)->tid == tid &&
		    !(*task)->ended)
			return *task;
	return NULL;
}

static struct task *add_task(struct tasks *tasks, struct session_thread *slot)
{
	struct process *process = find_process(tasks, slot->process) ?: add_process(tasks, slot);
	int own_tid = max(slot->tid, 0);
	int tid = is_foreign(tasks, process) ? proc_find_thread(process->pid, own_tid) : own_tid;
	struct task *task = find_stand_in(tasks, process, tid);

	if (!task) {
		task = *array_push(&tasks->live, xcalloc(1, sizeof(*task)));
		process->threads++;
	}
	free(task->stand_in);
	task->stand_in = NULL;
	task->ring.slot = slot;
	task->process = process;
	task->own_tid = own_tid;
	task->tid = tid;
	task->order = ++tasks->order;
	return task;
}

void tasks_add_running(struct tasks *tasks, int pid, int tid, running_calls calls, uint64_t ns)
{
	struct session_thread *slot = aligned_alloc(_Alignof(struct session_thread), sizeof(*slot));
	struct task *task;

	if (!slot)
		die("out of memory");
	*slot = (struct session_thread){ .process = UNNUMBERED, .pid = pid, .tid = tid };
	/* Until the thread says where its stack is, that is just where these calls are. */
	slot->stack_top = calls.items[0].sp + 2 * sizeof(uint64_t);
	slot->stack_size = slot->stack_top - array_last(&calls)->sp + sizeof(uint64_t);
	proc_thread_name(pid, pid, slot->program);
	task = add_task(tasks, slot);
	task->stand_in = slot;
	task->running = calls;
	task->seen_ns = task->running_ns = ns;
}

void tasks_discover(struct tasks *tasks)
{
	const struct session_map *map = tasks->drain.map;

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

static void define_process(struct tasks *tasks, struct process *process, const char *name,
                           uint32_t parent_number)
{
	const struct process *parent = find_process(tasks, parent_number);

	process->defined = true;
	process->id = ++tasks->process_count;
	trace_writer_process(tasks->writer,
	                     &(struct trace_process_def){
				     .id = process->id,
				     .pid = (uint32_t)(process->pid ?: process->own_pid),
				     .parent_pid = parent ? (uint32_t)parent->pid : 0,
				     .name = name,
				     .command = process->command,
			     });
}

static bool define_task(struct tasks *tasks, struct task *task)
{
	const struct session_thread *slot = task->ring.slot;
	struct process *process = task->process;
	char program[sizeof(task->name)] = "";

	if (task->id)
		return true;
	if (tasks->thread_count == TRACE_MAX_ID)
		return false;
	memcpy(program, slot->program, sizeof(program) - 1);
	if (!process->defined)
		define_process(tasks, process, program, slot->parent);
	if (!task->name[0])
		memcpy(task->name, program, sizeof(program));
	if (!process->replaced && !task->ended)
		proc_thread_name(process->pid, task->tid, task->name);
	task->id = ++tasks->thread_count;
	trace_writer_thread(tasks->writer, &(struct trace_thread_def){
		.id = task->id,
		.process = process->id,
		.tid = (uint32_t)(task->tid ?: task->own_tid ?: process->own_pid),
		.name = task->name,
	});
	return true;
}

static struct nest_thread *begin_task(void *context, struct drain_ring *ring)
{
	struct task *task = container_of(ring, struct task, ring);
	struct tasks *tasks = context;
	struct nest_thread *thread;

	if (!define_task(tasks, task))
		return NULL;
	thread = nest_thread_begin(tasks->nest, &(struct nest_thread_info){
							.id = task->id,
							.process = task->process->id,
							.stack_top = ring->slot->stack_top,
							.stack_size = ring->slot->stack_size,
							.fork = ring->slot->fork,
						});
	array_for_each(call, &task->running)
		if (thread)
			nest_thread_running(thread, call->function, call->sp, task->running_ns);
	return thread;
}

void tasks_init(struct tasks *tasks, const struct session_map *map, struct nest *nest,
                struct trace_writer *writer)
{
	*tasks = (struct tasks){
		.drain = { .map = map, .context = tasks, .begin = begin_task },
		.nest = nest,
		.writer = writer,
		.pid_namespace = proc_pid_namespace(getpid()),
	};
}

static void write_absences(struct tasks *tasks, struct task *task)
{
	/* A thread can wait many times in a call that was running, and never write an event. */
	if (task->running.count && tasks->drain.feeding && define_task(tasks, task))
		task->first_ns = task->running_ns;
	if (task->first_ns)
		switches_write(&tasks->switches, task->tid, tasks->writer, task->id,
		               task->first_ns);
}

/* The writer puts a wait into the call that waited only if it hears of the wait first. */
static void feeding(void *context, struct drain_ring *ring, struct event first)
{
	struct task *task = container_of(ring, struct task, ring);
	struct tasks *tasks = context;

	if (!task->first_ns)
		task->first_ns = event_ns(&tasks->drain.clock, first);
	switches_poll(&tasks->switches);
	write_absences(tasks, task);
}

int tasks_watch_switches(struct tasks *tasks, int pid)
{
	int error = switches_open(&tasks->switches, pid);

	if (!error)
		tasks->drain.feeding = feeding;
	return error;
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
	return tgkill(task->process->pid, task->tid, 0) && errno == ESRCH;
}

static void rename_task(struct tasks *tasks, struct task *task, const char name[THREAD_NAME_SIZE])
{
	if (!task->id || !*name || !strcmp(name, task->name))
		return;
	memcpy(task->name, name, THREAD_NAME_SIZE);
	trace_writer_thread(tasks->writer,
	                    &(struct trace_thread_def){ .id = task->id, .name = name });
}

static void take_last_name(struct tasks *tasks, struct task *task)
{
	char name[THREAD_NAME_SIZE] = "";

	memcpy(name, task->ring.slot->last_name, sizeof(name) - 1);
	if (!*name && !task->process->replaced)
		switches_name(&tasks->switches, task->tid, name);
	rename_task(tasks, task, name);
}

static void check_name(struct tasks *tasks, struct task *task, uint64_t now_ns)
{
	char name[sizeof(task->name)];

	if (!task->id || task->ring.events == task->events_at_check ||
	    now_ns - task->named_ns < NAME_CHECK_NS)
		return;
	task->events_at_check = task->ring.events;
	task->named_ns = now_ns;
	if (proc_thread_name(task->process->pid, task->tid, name))
		rename_task(tasks, task, name);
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
		if (process->defined)
			nest_process_end(tasks->nest, process->id);
		free(process->command);
		free(process);
	}
	tasks->processes.count = kept;
}

static uint32_t slots_taken(const struct tasks *tasks)
{
	const struct session_map *map = tasks->drain.map;
	uint32_t count = 0;

	for (uint32_t word = 0; word * 64 < map->config.threads; word++)
		count += (uint32_t)__builtin_popcountll(map->header->used_threads[word]);
	return count;
}

void tasks_check(struct tasks *tasks, uint64_t now_ns)
{
	size_t running = 0;

	array_for_each(task, &tasks->live) {
		if (!(*task)->ended && task_has_ended(*task)) {
			(*task)->ended = true;
			(*task)->ended_at = now_ns;
		}
		if (!(*task)->ended) {
			check_name(tasks, *task, now_ns);
			(*task)->seen_ns = now_ns;
			running++;
		}
	}
	/* A slot may be taken and have no task, if its thread was killed while taking it. */
	tasks->drain.map->header->crowded = running == tasks->live.count &&
	                                    slots_taken(tasks) >= tasks->drain.map->config.threads;
	forget_processes(tasks, false);
}

static void free_task(struct task *task)
{
	free(task->stand_in);
	array_free(&task->running);
	task->process->threads--;
	free(task);
}

static void forget_slot(struct tasks *tasks, const struct session_thread *slot)
{
	size_t at = (size_t)(slot - tasks->drain.map->threads);

	tasks->known[at / 64] &= ~(UINT64_C(1) << at % 64);
}

static void retire(struct tasks *tasks, struct task *task)
{
	if (task->running.count && !task->ring.nest)
		task->ring.nest = begin_task(tasks, &task->ring);
	if (!task->process->replaced)
		write_absences(tasks, task);
	take_last_name(tasks, task);
	if (task->ring.nest)
		nest_thread_seen(task->ring.nest, task->seen_ns);
	if (!task->stand_in) {
		drain_retire(&tasks->drain, &task->ring);
		forget_slot(tasks, task->ring.slot);
	} else if (task->ring.nest) {
		nest_thread_end(task->ring.nest);
	}
	tasks->lost += task->ring.lost;
	free_task(task);
}

uint64_t tasks_drain(struct tasks *tasks, uint64_t now_ticks)
{
	uint64_t now_ns = event_ns(&tasks->drain.clock, (struct event){ .stamp = now_ticks });
	uint64_t events;
	size_t kept = 0;

	switches_poll(&tasks->switches);
	tasks->scratch.count = 0;
	array_for_each(task, &tasks->live)
		array_push(&tasks->scratch, &(*task)->ring);
	events = drain_round(&tasks->drain, tasks->scratch.items, tasks->scratch.count, now_ticks);
	array_for_each(task, &tasks->live) {
		if (!(*task)->process->replaced)
			write_absences(tasks, *task);
		if ((*task)->ended && drain_is_empty(&tasks->drain, &(*task)->ring))
			retire(tasks, *task);
		else
			tasks->live.items[kept++] = *task;
	}
	tasks->live.count = kept;
	switches_forget(&tasks->switches, now_ns);
	return events;
}

/* Threads mostly take their names early in life, so the looks get ever rarer. */
void tasks_remember(struct tasks *tasks, uint64_t now_ns)
{
	array_for_each(item, &tasks->live) {
		struct task *task = *item;
		struct process *process = task->process;

		if (task->ended || process->replaced ||
		    now_ns - task->named_ns < task->named_ns - task->found_ns + NSEC_PER_MSEC)
			continue;
		task->found_ns = task->found_ns ?: now_ns;
		task->named_ns = now_ns;
		proc_thread_name(process->pid, task->tid, task->name);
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
	return task->ring.slot->taken_blocks - task->ring.slot->freed_blocks;
}

/* Threads that have ended may have half of the blocks and slots that the others leave. */
void tasks_evict(struct tasks *tasks)
{
	const struct session_map *map = tasks->drain.map;
	int64_t blocks = map->config.blocks, slots = map->config.threads;
	size_t kept = 0;

	array_for_each(task, &tasks->live) {
		blocks -= (int64_t)blocks_of(*task) * ((*task)->ended ? 2 : 1);
		slots -= (*task)->ended ? 2 : 1;
	}
	if (blocks >= 0 && slots >= 0)
		return;
	array_sort(&tasks->live, last_ended_first);
	for (size_t i = tasks->live.count; i-- && (blocks < 0 || slots < 0);) {
		struct task *task = tasks->live.items[i];

		if (!task->ended || task->stand_in)
			continue;
		blocks += 2 * (int64_t)blocks_of(task);
		slots += 2;
		flight_free_thread(map, task->ring.slot);
		forget_slot(tasks, task->ring.slot);
		free_task(task);
		tasks->live.items[i] = NULL;
		tasks->evicted++;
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
	forget_processes(tasks, true);
	array_free(&tasks->live);
	array_free(&tasks->processes);
	array_free(&tasks->scratch);
}
