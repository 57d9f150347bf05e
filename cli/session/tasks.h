/* The threads and processes of a recording: noticing them, naming them and seeing them end. */
#ifndef CLI_SESSION_TASKS_H
#define CLI_SESSION_TASKS_H

#include "cli/session/switches.h"
#include "heap/memory.h"

struct process {
	uint32_t id;     /* in the trace */
	uint32_t number; /* in the arena */
	uint32_t image;
	int pid; /* as this command sees it; 0 if it cannot */
	int own_pid;
	int parent_pid;
	uint64_t pid_namespace;
	char *command; /* or NULL */
	size_t threads;
	uint64_t cpu_ns; /* at the last tasks_take_cpu_ns() */
	bool replaced;   /* by an exec */
};

typedef ARRAY(struct running_call) running_calls;

struct task {
	struct source_thread thread;
	struct process *process;
	int tid;        /* as this command sees it; 0 if it cannot */
	uint64_t order; /* of discovery */
	uint64_t found_ns, named_ns, events_at_check;
	uint64_t first_ns;                    /* since when its waits count, with --off-cpu */
	uint64_t ended_at;                    /* when it was first found gone */
	uint64_t early_wait_sp, next_look_ns; /* see early_waits.h */
	bool ended;
	bool asking;                          /* its request is being answered */
	uint32_t blocks_filled, fresh_blocks; /* as usage.c last saw them */
	uint64_t lock_calls, lock_events;     /* likewise */
};

struct tasks {
	const struct session_map *map;
	struct pipeline *pipeline; /* NULL if the rings are left for snapshots */
	struct switches switches;
	uint64_t pid_namespace;
	ARRAY(struct task *) live;
	ARRAY(struct process *) processes;
	ARRAY(struct drain_ring *) scratch;
	uint64_t known[SESSION_MAX_THREADS / 64];
	uint32_t process_count;
	uint64_t order;
};

void tasks_init(struct tasks *tasks, const struct session_map *map, struct pipeline *pipeline);
void tasks_free(struct tasks *tasks);

/* The task of a thread that was there at @ns, before any event of its process. */
struct task *tasks_add_early(struct tasks *tasks, int pid, int tid, uint64_t ns);

/* Takes over the calls that such a thread was in. */
void tasks_add_running(struct tasks *tasks, int pid, int tid, running_calls calls, uint64_t ns);

/* Takes in the threads that have claimed a slot since the last call. */
void tasks_discover(struct tasks *tasks);

/* Finds out which threads have ended or changed their names. It costs a system call for each. */
void tasks_check(struct tasks *tasks, uint64_t now_ns);

/* The CPU time of all processes since the last call. One that is new or unseen had @elapsed_ns. */
uint64_t tasks_take_cpu_ns(struct tasks *tasks, uint64_t elapsed_ns);

/* Reads every ring, then retires the threads known to have ended. Returns the events read. */
uint64_t tasks_drain(struct tasks *tasks, const struct nest_clock *clock, uint64_t now_ticks);

/* For the pipeline to call before it feeds a thread's events. */
void tasks_feeding(struct tasks *tasks, struct source_thread *thread, uint64_t first_ns);

/* For a flight recorder: gives @copy its threads. */
void tasks_copy(struct tasks *tasks, struct arena_copy *copy);

/* For a flight recorder: gives up rings that ended before @stale_ns, or take too much room. */
void tasks_evict(struct tasks *tasks, uint64_t stale_ns);

/* Retires all that is left. */
void tasks_finish(struct tasks *tasks, uint64_t end_ns);

#endif
