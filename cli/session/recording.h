/* One recording, from the arena to the file, whoever the traced processes are. */
#ifndef CLI_SESSION_RECORDING_H
#define CLI_SESSION_RECORDING_H

#include "cli/base/outfile.h"
#include "cli/session/arena.h"
#include "cli/session/budget.h"
#include "cli/session/define.h"
#include "cli/session/libcalls.h"
#include "cli/session/sink.h"
#include "cli/session/snapshots.h"
#include "cli/session/tasks.h"
#include "cli/session/ticker.h"
#include "cli/session/timebase.h"
#include "cli/session/tracepoints.h"

enum clock_choice {
	CLOCK_CHOICE_BEST = -1,
	CLOCK_CHOICE_TSC,
	CLOCK_CHOICE_TICK,
	CLOCK_CHOICE_MONOTONIC,
};

enum on_full {
	ON_FULL_USUAL = -1,
	ON_FULL_WAIT,
	ON_FULL_DROP,
};

#define NO_DURATION UINT64_MAX

struct recording;

/* What takes the trace as it is made, in place of a file. */
struct record_viewer {
	int (*write)(void *context, const void *data, size_t size); /* as a trace_sink's */
	void (*start)(void);
	void (*before_command)(void); /* in its process, before the exec */
	void (*round)(struct recording *recording);
	void (*end)(void); /* before the last messages */
};

struct record_settings {
	const struct record_viewer *viewer; /* or NULL */
	const char *output;
	struct selection selection;
	uint64_t max_depth;
	uint64_t min_ns;
	enum on_full on_full;
	enum clock_choice clock;
	uint64_t buffer; /* 0: the usual */
	uint64_t ring;   /* 0 unless it is a flight recorder */
	uint64_t snapshots;
	double max_overhead; /* in percent; negative: any */
	bool libcalls;
	bool off_cpu;
	bool verbose;
	int pid;
	bool force;
	uint64_t duration_ns;
	char *command; /* for the trace */
	char *options;
	char *filters; /* those of the options that leave calls out */
};

struct recording {
	struct record_settings *settings;
	struct arena arena;
	struct timebase timebase;
	struct catalog catalog;
	struct definitions definitions;
	struct tracepoints tracepoints;
	struct libcalls libcalls;
	struct tasks tasks;
	struct ticker ticker;
	struct budget budget;
	struct snapshots snapshots;
	bool holding;    /* the rings are left for snapshots */
	uint64_t end_ns; /* of a snapshot */
	struct outfile file;
	bool committed; /* the file has taken its name */
	struct trace_file_sink sink;
	struct trace_writer *writer;
	struct nest *nest;
	uint64_t events;
	uint64_t checked_ns, flushed_ns;
	uint64_t nap_ns;
	uint32_t blocks_freed;
	const char *program;    /* that was launched, or NULL */
	uint64_t vain_since_ns; /* from when threads have waited, and the rings have had nothing */
	uint32_t vain_rounds;
	bool damaged; /* the program has written over the arena */
	bool write_failed;
};

/* What the arena for these settings must look like. False after a message. */
bool recording_configure(const struct record_settings *settings, struct session_config *config);

/* Opens the output, which replaces no older file until there is something to record. */
bool recording_open(struct recording *recording, struct record_settings *settings,
                    const char *const *inputs);

/* In a fork: leaves the output to the parent, and opens what the settings now name. */
bool recording_reopen(struct recording *recording);

/* Starts the trace, once recording->arena is there. */
void recording_start(struct recording *recording);

/* Answers what the process that is being attached to asks. */
void recording_answer(struct recording *recording, int pid);

/* Answers requests, drains the rings, and sleeps for a moment if there was little to do. */
void recording_round(struct recording *recording);

/* Drains what is left, says what the trace lacks, and closes it. False if writing failed. */
bool recording_finish(struct recording *recording, enum trace_ending ending, int status);

/* For a run that did not start: leaves any older file as it was. */
void recording_cancel(struct recording *recording);

#endif
