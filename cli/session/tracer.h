/* The command's main loop while processes are traced, whoever they are. It wires the parts. */
#ifndef CLI_SESSION_TRACER_H
#define CLI_SESSION_TRACER_H

#include "cli/session/answers.h"
#include "cli/session/budget.h"
#include "cli/session/snapshots.h"

struct tracer {
	struct record_settings *settings;
	struct arena arena;
	struct timebase timebase;
	struct tasks tasks;
	struct planner planner;
	struct answers answers;
	struct levels levels;
	struct budget budget;
	struct snapshots snapshots;
	struct sink sink; /* a flight recorder's starts only at the end */

	uint64_t next_check_ns, flushed_ns;
	uint64_t nap_ns;
	uint64_t began_ns; /* when --duration began to count */
	uint32_t blocks_freed;
	uint64_t vain_since_ns; /* from when threads have waited, and the rings have had nothing */
	uint32_t vain_rounds;
	bool damaged; /* the program has written over the arena */
};

/* What the arena for these settings must look like. False after a message. */
bool tracer_configure(const struct record_settings *settings, struct session_config *config);

/* Opens the output, which replaces no older file until there is something to record. */
bool tracer_open(struct tracer *tracer, struct record_settings *settings);

/* Starts the trace, once tracer->arena is there. */
void tracer_start(struct tracer *tracer);

/* Answers what the process that is being attached to asks. Only before the first round. */
void tracer_answer(struct tracer *tracer, int pid);

/* Once the processes have been attached to. The caller cancels the deadline before it detaches. */
void tracer_start_duration(struct tracer *tracer);

/*
 * Has requests answered, drains the rings, and sleeps for a moment if there was little to do. It
 * may leave other threads running.
 */
void tracer_round(struct tracer *tracer);

/* Whether going on would record nothing more. */
bool tracer_is_done(const struct tracer *tracer);

/* Drains what is left, says what the trace lacks, and closes it. False if writing failed. */
bool tracer_finish(struct tracer *tracer, enum trace_ending how, int status);

/* For a run that did not start: leaves any older file as it was. */
void tracer_cancel(struct tracer *tracer);

#endif
