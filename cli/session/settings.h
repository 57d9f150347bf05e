/* What the user has asked of a recording. */
#ifndef CLI_SESSION_SETTINGS_H
#define CLI_SESSION_SETTINGS_H

#include "cli/base/procfs.h"
#include "cli/session/selection.h"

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
#define OVERHEAD_NOT_GIVEN (-2.0)
#define ANY_SNAPSHOTS UINT64_MAX
#define USUAL_GROUP_NS UINT64_C(100000000)

struct tracer;

/* What takes the trace as it is made, in place of a file. It needs a sink and a round(). */
struct record_viewer {
	const struct trace_sink *sink;
	const struct nest_counter *counter; /* or NULL */
	void (*start)(void);
	void (*before_command)(void); /* in its process, before the exec */
	void (*round)(struct tracer *tracer);
	void (*end)(void); /* before the last messages */
};

struct record_settings {
	const struct record_viewer *viewer; /* or NULL */
	const char *output;
	struct selection selection;
	uint64_t max_depth;
	uint64_t min_ns;   /* shorter calls are folded */
	uint64_t group_ns; /* about the most that a group of them covers */
	enum on_full on_full;
	enum clock_choice clock;
	uint64_t buffer;  /* 0: the usual */
	uint64_t ring;    /* 0 unless it is a flight recorder */
	uint64_t workers; /* the most that drain at once; 0: one for each CPU */
	uint64_t snapshots;
	uint64_t max_size;   /* of a stream, or of the snapshots of slow calls; 0: the usual */
	double max_overhead; /* in percent; negative: any */
	bool libcalls;
	bool locks;
	bool off_cpu;
	bool verbose;
	int pid; /* the first of @pids, or 0 */
	pid_array pids;
	bool tree;
	bool force;
	uint64_t duration_ns;
	const char *program; /* that is launched, or NULL */
	char *command;       /* for the trace */
	char *options;
	char *filters; /* those of the options that leave calls out */
};

/* Checks what all commands that record have in common, and fills in what depends on -p. */
void settings_settle(struct record_settings *settings, bool attaches);

/* Exits if a --value or --when does not suit the @command or, given NULL, the process. */
void settings_check_expressions(struct record_settings *settings, const char *command);

#endif
