#include "cli/session/budget.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>

#include "cli/base/clock.h"
#include "cli/base/procfs.h"
#include "cli/session/counter.h"

#define WINDOW_NS (2 * NSEC_PER_MSEC)
#define FIRST_CREDIT_NS 1e6
#define SAVING_NS 1e8 /* credit is saved up for this long */
#define AIM 0.7       /* of the budget, so that the next window does not exceed it at once */
#define PATH_NS 6.0   /* of an event besides its clock, with the misses of a real program */
#define SCHEDULER_NS (20 * NSEC_PER_MSEC)
#define LEAST_RUNNING 0.05
#define CLOCK_TRIES 64
#define BLOCK_EVENT_COUNT (BLOCK_CAPACITY / EVENT_SIZE)
#define SAMPLED_BLOCKS 4U

static double clock_cost(enum session_clock clock)
{
	uint64_t least = UINT64_MAX;

	for (int round = 0; round < 4 && clock != SESSION_CLOCK_TICK; round++) {
		uint64_t start = clock_ns(CLOCK_MONOTONIC);

		for (int i = 0; i < CLOCK_TRIES; i++)
			(void)(clock == SESSION_CLOCK_COUNTER ? counter_read()
			                                      : clock_ns(CLOCK_MONOTONIC));
		least = min(least, clock_ns(CLOCK_MONOTONIC) - start);
	}
	return least == UINT64_MAX ? 0 : (double)least / CLOCK_TRIES;
}

void budget_start(struct budget *budget, double percent, struct tasks *tasks, struct levels *levels)
{
	double overhead = percent / 100;
	cpu_set_t cpus;

	if (overhead > 0)
		*budget = (struct budget){
			.tasks = tasks,
			.levels = levels,
			.share = overhead / (1 + overhead),
			.event_ns = PATH_NS + clock_cost(tasks->map->config.clock),
			.credit_ns = FIRST_CREDIT_NS,
			.cpus = sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : CPU_COUNT(&cpus),
			.window_ns = clock_ns(CLOCK_MONOTONIC),
		};
}

/* 0 if it is no call's event. */
static uint32_t function_of(const struct session_map *map, struct event event)
{
	uint32_t kind = event_kind(event), id = event_id(event);

	if (kind == EVENT_TAIL || kind == EVENT_UNTIMED)
		return id;
	if ((kind == EVENT_ENTRY || kind == EVENT_EXIT) && id < session_edge_limit(&map->config))
		return atomic_load_explicit(&map->edges[id], memory_order_relaxed) & EVENT_MAX_ID;
	return 0;
}

/* The block may be in use again by now. That only makes it a sample of other events. */
static void sample_block(struct budget *budget, const struct session_block *block, double weight)
{
	const struct catalog *catalog = &budget->levels->planner->catalog;
	size_t files = catalog_count(&catalog->files);
	const struct code_file *last = catalog_item(&catalog->files, files - 1);

	for (size_t at = 0; at < BLOCK_EVENT_COUNT; at += event_slots(block->events[at])) {
		uint32_t id = function_of(budget->tasks->map, block->events[at]);
		struct budget_function *function;

		if (!id || id >= last->first_function + last->count)
			continue;
		function = array_at(&budget->functions, id);
		if (function->events == 0)
			array_push(&budget->seen, id);
		function->events += weight;
	}
}

/* Samples the newest of the blocks that the thread has filled since the last round. */
static void sample_task(struct budget *budget, struct task *task)
{
	const struct session_map *map = budget->tasks->map;
	const struct session_block *block =
		session_block_at(map, task->thread.ring.slot->newest_block);
	uint32_t filled = max((uint32_t)task->thread.ring.slot->taken_blocks, 1U) - 1 +
	                  task->thread.ring.slot->folded_blocks;
	uint32_t fresh = filled - task->blocks_sampled, samples = min(fresh, SAMPLED_BLOCKS);

	task->blocks_sampled = filled;
	task->blocks_in_window += fresh;
	/* Beyond its head, a block that is being folded still holds the events of the last pass. */
	if (fresh && block && block->annex) {
		sample_block(budget, block, fresh);
		return;
	}
	for (uint32_t i = 0; block && i < samples; i++) {
		block = session_block_at(map, block->previous);
		if (block)
			sample_block(budget, block, (double)fresh / samples);
	}
}

/* On a crowded machine a thread has less time than the clock says. Returns its share. */
static double running_share(struct task *task, uint64_t now_ns)
{
	uint64_t ran, waited;

	if (now_ns - task->scheduled.read_ns > SCHEDULER_NS &&
	    proc_scheduled(task->tid, &ran, &waited) && ran > task->scheduled.ran_ns) {
		double running = (double)(ran - task->scheduled.ran_ns);
		double waiting = (double)(waited - task->scheduled.waited_ns);

		task->scheduled =
			(struct scheduled){ now_ns, ran, waited, waiting / (running + waiting) };
	}
	return fmax(1 - task->scheduled.waiting_share, LEAST_RUNNING);
}

/* Ends the window. What it cost its busiest thread or, if threads took turns, the average CPU. */
static double take_cost(struct budget *budget, double *events, uint64_t now_ns)
{
	struct task *busiest = NULL;
	double most = 0;

	*events = 0;
	array_for_each(task, &budget->tasks->live) {
		double own = (double)(*task)->blocks_in_window * BLOCK_CAPACITY / EVENT_SIZE;

		(*task)->blocks_in_window = 0;
		if (own > most)
			busiest = *task;
		most = fmax(most, own);
		*events += own;
	}
	if (busiest)
		most /= running_share(busiest, now_ns);
	return fmax(most, *events / budget->cpus) * budget->event_ns;
}

static int busiest_first(const void *a, const void *b, void *data)
{
	const struct budget_function *functions = data;
	double left = functions[*(const uint32_t *)a].events,
	       right = functions[*(const uint32_t *)b].events;

	return (left < right) - (left > right);
}

static bool is_needed(struct planner *planner, uint32_t id)
{
	const struct code_file *file = catalog_by_function(&planner->catalog, id);
	struct candidate candidate;
	struct nameless room;
	bool needed;

	if (!file)
		return true;
	planner_lock(planner);
	candidate = code_file_candidate(file, id - file->first_function, &room);
	needed = selection_needs_timing(planner->selection, &candidate);
	planner_unlock(planner);
	return needed;
}

static void drop(struct budget *budget, uint32_t id, double percent)
{
	char why[64];

	snprintf(why, sizeof(why), "it made %.1f%% of the events", percent);
	if (!is_needed(budget->levels->planner, id))
		budget->functions.items[id].dropped =
			levels_set(budget->levels, id, LEVEL_OFF, why);
}

/* Drops functions until only @allowed of the window's @events would be left. */
static void cut_down(struct budget *budget, double events, double allowed)
{
	double left = 0;

	array_for_each(id, &budget->seen)
		if (!budget->functions.items[*id].dropped)
			left += budget->functions.items[*id].events;
	qsort_r(budget->seen.items, budget->seen.count, sizeof(uint32_t), busiest_first,
	        budget->functions.items);
	array_for_each(id, &budget->seen) {
		const struct budget_function *function = &budget->functions.items[*id];

		if (left <= allowed)
			break;
		if (function->dropped)
			continue;
		drop(budget, *id, 100 * function->events / events);
		left -= function->events;
	}
}

static void end_window(struct budget *budget, uint64_t now_ns)
{
	double earned = budget->share * (double)(now_ns - budget->window_ns);
	double events, cost = take_cost(budget, &events, now_ns);

	budget->credit_ns = fmin(budget->credit_ns + earned - cost,
	                         fmax(budget->share * SAVING_NS, FIRST_CREDIT_NS));
	if (budget->credit_ns < 0 && budget->seen.count)
		cut_down(budget, events, events * AIM * earned / cost);
	budget->credit_ns = fmax(budget->credit_ns, 0);
	array_for_each(id, &budget->seen)
		budget->functions.items[*id].events = 0;
	budget->seen.count = 0;
	budget->window_ns = now_ns;
}

void budget_round(struct budget *budget)
{
	uint64_t now_ns;

	if (budget->share == 0 || !catalog_count(&budget->levels->planner->catalog.files))
		return;
	array_for_each(task, &budget->tasks->live)
		if ((*task)->thread.ring.slot)
			sample_task(budget, *task);
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (now_ns - budget->window_ns >= WINDOW_NS)
		end_window(budget, now_ns);
}

void budget_free(struct budget *budget)
{
	array_free(&budget->functions);
	array_free(&budget->seen);
}
