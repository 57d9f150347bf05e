/*
 * --max-overhead: keeps what recording costs within a share of the program's CPU time.
 *
 * That share is income, and some of it can be saved for a burst. When more has been spent, the
 * functions are ranked, and each in turn gets the highest level that still fits. When there is room
 * again, they go back up. Nothing tells whether an unpatched function has cooled, so now and then
 * all of those are counted on trial.
 */
#ifndef CLI_SESSION_BUDGET_H
#define CLI_SESSION_BUDGET_H

#include "cli/session/levels.h"
#include "cli/session/settings.h"
#include "cli/session/timebase.h"
#include "cli/session/usage.h"

struct budget {
	struct levels *levels;
	struct usage usage;
	ARRAY(struct budget_function) functions; /* by id */
	ARRAY(uint32_t) lowered;                 /* those below the level that was asked for */
	double share;                            /* of the CPU time; 0: there is no budget */
	double timed_ns, lock_ns;                /* what a call costs in the recording path */

	double ration; /* the share of its time that a thread may spend on following pointers */
	double cpus;   /* how many the program keeps busy */
	uint64_t cpus_ns;

	/* The period that the usage covers. */
	uint64_t period_ns, sampled_ns;
	double savings_ns; /* at its start */
	double earned_ns;
	double set_aside_ns; /* savings that a trial may not spend */
	bool is_trial;
	uint64_t trial_blocks; /* usage.blocks when it began */

	uint64_t changed_ns; /* when levels were last lowered or put on trial */
	uint64_t next_trial_ns, trial_gap_ns;

	/* So far. */
	double fixed_ns, others_ns; /* spent on what cannot be lowered, and on the rest */
	double total_earned_ns;
	double used_ns; /* the program's CPU time */
};

/* There is a budget if the settings have one. */
void budget_start(struct budget *budget, const struct record_settings *settings,
                  struct tasks *tasks, struct levels *levels, const struct timebase *timebase);

/* Before the rings are drained. */
void budget_round(struct budget *budget);

/* Whether the function is unpatched, or only on trial. */
bool budget_has_off(const struct budget *budget, uint32_t id);

/* Whether levels have just changed, so that the next round should come soon. */
bool budget_is_settling(const struct budget *budget);

/* Says what recording cost: if asked, or if what must stay timed has taken the whole budget. */
void budget_summarise(struct budget *budget, bool verbose);

void budget_free(struct budget *budget);

#endif
