/* Time off the CPU, and threads' names, from the records of perf_event_open(). */
#ifndef CLI_SESSION_SWITCHES_H
#define CLI_SESSION_SWITCHES_H

#include "cli/base/procfs.h"
#include "heap/map.h"
#include "trace/pipeline/pipeline.h"

/* Does nothing while zeroed. */
struct switches {
	ARRAY(struct switch_buffer) buffers; /* by CPU */
	ARRAY(int) fds;
	ARRAY(struct switch_record) records; /* read, but not yet in order */
	ARRAY(struct switch_thread *) threads;
	struct trace_map by_tid;
	uint64_t order;
	uint64_t doubt_ns;  /* during a poll: records were lost after this, or 0 */
	uint64_t lost;      /* as far as the kernel has told */
	uint64_t unsure_ns; /* some records from before this may be missing, or 0 */
	bool overflowed;
	bool unplaced; /* some waits count for their thread alone */
};

/*
 * Watches the running process @pid or, given 0, the programs that this process is about to start;
 * and all that they start. Returns 0 or a negative errno.
 */
int switches_open(struct switches *switches, int pid);
/* If it is open, watches one more running process. */
void switches_add(struct switches *switches, int pid);
void switches_close(struct switches *switches);

/* Reads what the kernel has written. It is cheap if there is nothing. */
void switches_poll(struct switches *switches);

/* Gives @pipeline, for its @thread, the times that @tid has been away since @since_ns. */
void switches_write(struct switches *switches, int tid, struct pipeline *pipeline,
                    const struct source_thread *thread, uint64_t since_ns);

/* The threads that are away now count as away until @ns. */
void switches_end(struct switches *switches, uint64_t ns);

/* Says what is missing. */
void switches_summarise(const struct switches *switches, struct pipeline *pipeline);

/* False if @tid has not been seen to get a name since its program began. */
bool switches_name(const struct switches *switches, int tid, char name[THREAD_NAME_SIZE]);

/* For a flight recorder: gives @thread a copy of the times that @tid has been away, or is now. */
void switches_copy(const struct switches *switches, int tid, struct source_thread *thread);

/* For a flight recorder: drops the oldest times, and threads that have ended, if there are many. */
void switches_trim(struct switches *switches);

/* Drops what nobody has asked for from before @ns. */
void switches_forget(struct switches *switches, uint64_t ns);

#endif
