#include "cli/session/budget.h"

#include <math.h>
#include <stdio.h>

#include "cli/base/clock.h"
#include "cli/base/units.h"
#include "trace/layout/cost.h"

/*
 * What the recording path adds to a call besides its clock, in a real program such as Redis.
 * What folding costs depends far more on the program, so the threads time that themselves.
 */
#define COUNTED_NS 10.0
#define TIMED_NS 10.0
#define COLD_NS 100.0   /* more, if its edge and its code have left the caches */
#define COLD_GAP_NS 1e4 /* of CPU time between its calls */
#define WATCH_NS 5.0    /* more, for --snapshot-when */
#define VALUES_NS 40.0  /* more, without the pointers that are followed */
#define LOCK_NS 60.0    /* taking a lock and releasing it, for --locks */
#define LOCK_EVENT_NS 100.0

/* Shares of the income. */
#define READS 0.5         /* for following pointers to values */
#define TRIFLE 0.002      /* a function that costs less is lowered last */
#define FIXED_AT_MOST 0.9 /* what cannot be lowered leaves the others something */
/* Shares of what is left for those. The gaps keep a function from going up and down. */
#define LOWER_TO 0.6
#define RAISE_TO 0.5

#define SAVING_NS 5e8    /* the income of so long can be saved */
#define OVERDRAFT_NS 1e6 /* calls are seen by the block, and so in bursts */
#define LEAST_CPUS 0.2   /* a program that is nearly idle earns as if it were this busy */
#define LEAST_SAMPLED 4  /* calls, to lower a function on */

#define RATION_NS 4e9 /* the ration of reads takes so long to follow what they cost */
#define RATION_STEP 8.0
#define LEAST_RATION 1e-4

#define QUICK_SAMPLE_NS NSEC_PER_MSEC
#define SAMPLE_NS (10 * NSEC_PER_MSEC)
#define CPUS_NS (20 * NSEC_PER_MSEC)
#define CPUS_THREAD_NS 50000 /* more for each thread, since the kernel adds them up */
#define SETTLING_NS (50 * NSEC_PER_MSEC)
#define PERIOD_NS (250 * NSEC_PER_MSEC)
#define CALM_NS NSEC_PER_SEC /* before anything goes up */
#define LONGEST_TRIAL_GAP_NS (16 * NSEC_PER_SEC)

struct budget_function {
	enum level level, asked;
	bool known;
	bool fixed; /* the filters and --snapshot-when go by its calls */
	bool watched, named;
	bool on_trial;
};

void budget_start(struct budget *budget, const struct record_settings *settings,
                  struct tasks *tasks, struct levels *levels, const struct timebase *timebase)
{
	double overhead = settings->max_overhead / 100, share = overhead / (1 + overhead);
	double clock = (double)timebase->line.reading_cost / COST_UNIT;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (overhead <= 0)
		return;
	*budget = (struct budget){
		.levels = levels,
		.usage = { .tasks = tasks,
		           .catalog = &levels->planner->catalog,
		           .clock = &timebase->line },
		.share = share,
		.timed_ns = TIMED_NS + 2 * clock,
		.lock_ns = LOCK_NS + 3 * clock,
		.ration = READS * share,
		.cpus = 1,
		.cpus_ns = now_ns,
		.period_ns = now_ns,
		.sampled_ns = now_ns,
		.changed_ns = now_ns,
		.savings_ns = settings->pid ? share * SAVING_NS : 0,
		.trial_gap_ns = CALM_NS,
	};
}

/* Functions */

static struct budget_function describe(struct levels *levels, uint32_t id)
{
	struct planner *planner = levels->planner;
	const struct code_file *file = catalog_by_function(&planner->catalog, id);
	enum level level = levels_get(levels, id);
	struct budget_function function = { level, level, .known = level != LEVEL_OFF };
	struct candidate candidate;
	struct nameless room;

	if (!function.known)
		return function;
	planner_lock(planner);
	candidate = code_file_candidate(file, id - file->first_function, &room);
	function.fixed = selection_needs_timing(planner->selection, &candidate);
	function.watched = selection_watch(planner->selection, &candidate);
	function.named =
		level != LEVEL_TIMED || pattern_set_matches(&planner->selection->patch, &candidate);
	planner_unlock(planner);
	return function;
}

static struct budget_function *function_at(struct budget *budget, uint32_t id)
{
	struct budget_function *function = array_at(&budget->functions, id);

	if (!function->known)
		*function = describe(budget->levels, id);
	return function;
}

static double calls_of(const struct budget *budget, uint32_t id)
{
	return budget->usage.functions.items[id].timed + budget->usage.functions.items[id].counted;
}

static bool is_cold(const struct budget *budget, uint32_t id)
{
	return calls_of(budget, id) * COLD_GAP_NS < budget->earned_ns / budget->share;
}

/* What the function's calls of this period would cost at @level. */
static double cost_at(const struct budget *budget, uint32_t id, enum level level)
{
	double event_ns = budget->usage.event_ns;
	double each = level == LEVEL_COUNTED ? COUNTED_NS + event_ns : 0;

	if (level >= LEVEL_TIMED)
		each = budget->timed_ns + 2 * event_ns + (is_cold(budget, id) ? COLD_NS : 0) +
		       (level == LEVEL_VALUES ? VALUES_NS + 2 * event_ns : 0) +
		       (budget->functions.items[id].watched ? WATCH_NS : 0);
	return each * calls_of(budget, id);
}

/* The highest level up to @level at which it costs no more than @room_ns. */
static enum level level_within(const struct budget *budget, uint32_t id, enum level level,
                               double room_ns)
{
	while (level > LEVEL_OFF && cost_at(budget, id, level) > room_ns)
		level--;
	return level;
}

/* Those that the user named, then those that hold the most time for their number of calls. */
static int worthiest_first(const void *a, const void *b, void *data)
{
	const struct budget *budget = data;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	const struct budget_function *functions = budget->functions.items;
	const struct function_usage *usage = budget->usage.functions.items;

	if (functions[left].named != functions[right].named)
		return functions[left].named ? -1 : 1;
	if (functions[left].on_trial != functions[right].on_trial)
		return functions[left].on_trial ? 1 : -1;
	return (usage[left].mean_ticks < usage[right].mean_ticks) -
	       (usage[left].mean_ticks > usage[right].mean_ticks);
}

static void sort_by_worth(struct budget *budget, uint32_t *ids, size_t count)
{
	if (count)
		qsort_r(ids, count, sizeof(*ids), worthiest_first, budget);
}

static bool set_level(struct budget *budget, uint32_t id, enum level level, uint64_t now_ns)
{
	struct budget_function *function = &budget->functions.items[id];
	double rate = calls_of(budget, id) * 1e9 / fmax((double)(now_ns - budget->period_ns), 1);
	char why[96] = "other functions had used up --max-overhead";

	if (rate >= 1)
		snprintf(why, sizeof(why),
		         "about %s calls a second were too many for --max-overhead",
		         format_count((uint64_t)rate).text);
	if (level == function->level || !levels_set(budget->levels, id, level, why))
		return false;
	if (function->level == function->asked)
		array_push(&budget->lowered, id);
	function->level = level;
	return true;
}

/* Accounts */

struct spending {
	double fixed_ns;   /* on what cannot be lowered */
	double charged_ns; /* of that */
	double others_ns;
};

/* It goes by the present levels, since the calls from before a change need no answer. */
static struct spending spending_of(struct budget *budget)
{
	struct spending spending = { .fixed_ns = budget->usage.reading_ns };

	spending.fixed_ns += (double)budget->usage.lock_calls * budget->lock_ns +
	                     (double)budget->usage.lock_events * LOCK_EVENT_NS;
	array_for_each(id, &budget->usage.seen) {
		const struct budget_function *function = function_at(budget, *id);

		*(function->fixed ? &spending.fixed_ns : &spending.others_ns) +=
			cost_at(budget, *id, function->level);
	}
	/* Reads beyond their share come out of the threads' own savings. */
	spending.charged_ns = fmin(
		spending.fixed_ns - fmax(budget->usage.reading_ns - READS * budget->earned_ns, 0),
		FIXED_AT_MOST * budget->earned_ns);
	return spending;
}

/* The kernel counts in its own ticks, so this takes a while to mean anything. */
static void measure_cpus(struct budget *budget, uint64_t now_ns)
{
	uint64_t elapsed_ns = now_ns - budget->cpus_ns;
	double used_ns;

	if (elapsed_ns < CPUS_NS + budget->usage.tasks->live.count * CPUS_THREAD_NS)
		return;
	used_ns = (double)tasks_take_cpu_ns(budget->usage.tasks, elapsed_ns);
	budget->used_ns += used_ns;
	budget->cpus = fmax(used_ns / (double)elapsed_ns, LEAST_CPUS);
	budget->cpus_ns = now_ns;
}

/* A thread knows only the clock, but the program may be mostly idle, or have many that read. */
static void adjust_ration(struct budget *budget, uint64_t now_ns)
{
	double room = READS * budget->earned_ns / fmax(budget->usage.reading_ns, 1);
	double change = pow(fmin(fmax(room, 1 / RATION_STEP), RATION_STEP),
	                    fmin((double)(now_ns - budget->period_ns) / RATION_NS, 1));

	budget->ration = fmin(fmax(budget->ration * change, LEAST_RATION * budget->share),
	                      READS * budget->share);
}

static void begin_period(struct budget *budget, const struct spending *spending, double savings_ns,
                         uint64_t now_ns)
{
	adjust_ration(budget, now_ns);
	budget->fixed_ns += spending->fixed_ns;
	budget->others_ns += spending->others_ns;
	budget->total_earned_ns += budget->earned_ns;
	budget->savings_ns = fmax(fmin(savings_ns, budget->share * SAVING_NS), -OVERDRAFT_NS);
	budget->earned_ns = 0;
	budget->period_ns = now_ns;
	usage_clear(&budget->usage);
}

/* Decisions */

/* False if no function was seen often enough to be blamed. */
static bool lower(struct budget *budget, double room_ns, double trifle_ns, uint64_t now_ns)
{
	struct usage *usage = &budget->usage;
	bool changed = false;

	sort_by_worth(budget, usage->seen.items, usage->seen.count);
	array_for_each(id, &usage->seen) {
		const struct budget_function *function = &budget->functions.items[*id];

		if (function->fixed)
			continue;
		if (usage->functions.items[*id].sampled >= LEAST_SAMPLED)
			changed |= set_level(budget, *id,
			                     level_within(budget, *id, function->level,
			                                  fmax(room_ns, trifle_ns)),
			                     now_ns);
		room_ns -= cost_at(budget, *id, function->level);
	}
	return changed;
}

static void raise_levels(struct budget *budget, double room_ns, uint64_t now_ns)
{
	size_t left = 0;

	sort_by_worth(budget, budget->lowered.items, budget->lowered.count);
	array_for_each(id, &budget->lowered) {
		const struct budget_function *function = &budget->functions.items[*id];

		if (function->level != LEVEL_OFF) {
			room_ns += cost_at(budget, *id, function->level);
			set_level(budget, *id,
			          max(level_within(budget, *id, function->asked, fmax(room_ns, 0)),
			              function->level),
			          now_ns);
			room_ns -= cost_at(budget, *id, function->level);
		}
		if (function->level != function->asked)
			budget->lowered.items[left++] = *id;
	}
	budget->lowered.count = left;
}

static void begin_trial(struct budget *budget, uint64_t now_ns)
{
	array_for_each(id, &budget->lowered)
		if (budget->functions.items[*id].level == LEVEL_OFF &&
		    set_level(budget, *id, LEVEL_COUNTED, now_ns))
			budget->functions.items[*id].on_trial = budget->is_trial = true;
	if (!budget->is_trial) {
		budget->trial_gap_ns = CALM_NS;
		return;
	}
	budget->trial_blocks = budget->usage.blocks;
	budget->set_aside_ns = budget->savings_ns;
	budget->savings_ns = 0;
	budget->changed_ns = now_ns;
	budget->next_trial_ns = now_ns + budget->trial_gap_ns;
	budget->trial_gap_ns = min(2 * budget->trial_gap_ns, LONGEST_TRIAL_GAP_NS);
}

/* After a whole period within the budget. A trial shows nothing until a process has taken it up. */
static void review(struct budget *budget, const struct spending *spending, double balance_ns,
                   uint64_t now_ns)
{
	bool is_calm = now_ns - budget->changed_ns >= CALM_NS;
	bool trial_ends = budget->is_trial && budget->usage.blocks > budget->trial_blocks;

	if (trial_ends) {
		budget->is_trial = false;
		array_for_each(id, &budget->lowered)
			budget->functions.items[*id].on_trial = false;
	}
	if (trial_ends || (is_calm && !budget->is_trial))
		raise_levels(budget,
		             RAISE_TO * (budget->earned_ns - spending->charged_ns) -
		                     spending->others_ns,
		             now_ns);
	begin_period(budget, spending, balance_ns + budget->set_aside_ns, now_ns);
	budget->set_aside_ns = 0;
	if (is_calm && !budget->is_trial && now_ns >= budget->next_trial_ns)
		begin_trial(budget, now_ns);
}

bool budget_has_off(const struct budget *budget, uint32_t id)
{
	const struct budget_function *function =
		id < budget->functions.count ? &budget->functions.items[id] : NULL;

	return function && function->known && (function->level == LEVEL_OFF || function->on_trial);
}

bool budget_is_settling(const struct budget *budget)
{
	return budget->share > 0 && budget->sampled_ns - budget->changed_ns < SETTLING_NS;
}

/* A debt that has crept up is judged on a whole period, since a short one is mostly chance. */
static bool is_overdrawn(const struct budget *budget, double balance_ns, uint64_t now_ns)
{
	return balance_ns < -OVERDRAFT_NS && (budget->savings_ns - balance_ns > OVERDRAFT_NS ||
	                                      now_ns - budget->period_ns >= PERIOD_NS);
}

void budget_round(struct budget *budget)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct spending spending;
	double balance_ns, room_ns;

	if (budget->share == 0 ||
	    now_ns - budget->sampled_ns <
	            (budget_is_settling(budget) ? QUICK_SAMPLE_NS : SAMPLE_NS))
		return;
	usage_sample(&budget->usage);
	measure_cpus(budget, now_ns);
	budget->earned_ns += budget->share * budget->cpus * (double)(now_ns - budget->sampled_ns);
	budget->sampled_ns = now_ns;
	spending = spending_of(budget);
	balance_ns =
		budget->savings_ns + budget->earned_ns - spending.charged_ns - spending.others_ns;
	room_ns = LOWER_TO * (budget->earned_ns - spending.charged_ns);
	if (is_overdrawn(budget, balance_ns, now_ns) &&
	    (lower(budget, room_ns, TRIFLE * budget->earned_ns, now_ns) ||
	     lower(budget, room_ns, 0, now_ns))) {
		begin_period(budget, &spending, 0, now_ns);
		budget->changed_ns = now_ns;
	} else if (now_ns - budget->period_ns >= PERIOD_NS) {
		review(budget, &spending, balance_ns, now_ns);
	}
}

/* In percent of the CPU time that the program would have used by itself. */
static double overhead_of(const struct budget *budget)
{
	double spent_ns = budget->fixed_ns + budget->others_ns;

	return 100 * spent_ns / fmax(budget->used_ns - spent_ns, budget->used_ns / 10 + 1);
}

void budget_summarise(struct budget *budget, bool verbose)
{
	struct spending spending;

	if (budget->share == 0)
		return;
	spending = spending_of(budget);
	begin_period(budget, &spending, 0, budget->sampled_ns);
	if (budget->fixed_ns > fmax(budget->total_earned_ns, 2 * budget->share * SAVING_NS))
		print_warning(
			"recording added about %.1f%% to the program's CPU time, which is beyond --max-overhead\n"
			"The functions that --snapshot-when, --when, -F and -N name stay timed, and --locks sees every lock. Name some that are called less, or leave --locks out.",
			overhead_of(budget));
	else if (verbose)
		print_notice("recording added about %.1f%% to the program's CPU time",
		             overhead_of(budget));
}

void budget_free(struct budget *budget)
{
	usage_free(&budget->usage);
	array_free(&budget->functions);
	array_free(&budget->lowered);
}
