/* The threads and processes of a recording: noticing them, naming them and seeing them end. */
#ifndef CLI_SESSION_TASKS_H
#define CLI_SESSION_TASKS_H

#include "cli/session/switches.h"
#include "heap/memory.h"
#include "trace/drain/drain.h"

struct process {
	uint32_t id;     /* in the trace */
	uint32_t number; /* in the arena */
	int pid;         /* as this command sees it; 0 if it cannot */
	int own_pid;
	uint64_t pid_namespace;
	char *command; /* or NULL */
	size_t threads;
	bool replaced; /* by an exec */
	bool defined;
};

/* A call that had begun before the recording. */
struct running_call {
	uint32_t function;
	uint64_t sp;
};

typedef ARRAY(struct running_call) running_calls;

/* What the scheduler said of a thread when the budget last asked. */
struct scheduled {
	uint64_t read_ns, ran_ns, waited_ns;
	double waiting_share; /* since the time before */
};

struct task {
	struct drain_ring ring;
	struct process *process;
	uint32_t id; /* in the trace, from its first event or wait on */
	int tid;     /* as this command sees it; 0 if it cannot */
	int own_tid;
	char name[THREAD_NAME_SIZE];
	uint64_t events_at_check;
	uint64_t first_ns; /* since when its waits count, with --off-cpu */
	uint64_t named_ns;
	uint64_t found_ns;                         /* by tasks_remember() */
	uint32_t blocks_sampled, blocks_in_window; /* for the budget */
	struct scheduled scheduled;
	uint64_t seen_ns;  /* when it was last found alive */
	uint64_t ended_at; /* when it was first found gone */
	uint64_t order;    /* of discovery */
	bool ended;
	running_calls running; /* at attach, outermost first */
	uint64_t running_ns;
	struct session_thread *stand_in; /* for the slot that such a thread has yet to claim */
};

struct tasks {
	struct drain drain;
	struct switches switches;
	struct nest *nest;
	struct trace_writer *writer;
	uint64_t pid_namespace;
	ARRAY(struct task *) live;
	ARRAY(struct process *) processes;
	ARRAY(struct drain_ring *) scratch;
	uint64_t known[SESSION_MAX_THREADS / 64];
	uint32_t thread_count, process_count;
	uint64_t order;
	uint64_t evicted;
	uint64_t lost; /* by the threads that have been retired */
};

void tasks_init(struct tasks *tasks, const struct session_map *map, struct nest *nest,
                struct trace_writer *writer);

/* From now on, also records time off the CPU. As switches_open(). */
int tasks_watch_switches(struct tasks *tasks, int pid);

/* Takes over the calls that a thread was in at @ns, before any event of its process. */
void tasks_add_running(struct tasks *tasks, int pid, int tid, running_calls calls, uint64_t ns);

/* Takes in the threads that have claimed a slot since the last call. */
void tasks_discover(struct tasks *tasks);

/* Finds out which threads have ended or changed their names. It costs a system call for each. */
void tasks_check(struct tasks *tasks, uint64_t now_ns);

/* Reads every ring, then retires the threads known to have ended. Returns the events read. */
uint64_t tasks_drain(struct tasks *tasks, uint64_t now_ticks);

/* For a flight recorder: notes the names that will be gone when a snapshot needs them. */
void tasks_remember(struct tasks *tasks, uint64_t now_ns);

/* For a flight recorder: gives up the rings that ended longest ago, if they take too much room. */
void tasks_evict(struct tasks *tasks);

/* Retires all that is left. */
void tasks_finish(struct tasks *tasks, uint64_t end_ns);

#endif
