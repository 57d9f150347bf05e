/* This process's part in a recording. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "format/session.h"

/*
 * A generation names one recording in one process. A thread whose ring is of another generation
 * joins afresh, which is how forks and later recordings are noticed.
 */
#define GENERATION_FORKED 0
#define GENERATION_NEW_THREAD 1 /* never the process's */
#define GENERATION_OFF 2
#define GENERATION_OFFER 16 /* plus the kind of an event; never the process's */

/* The kernel zeroes this in the child of any kind of fork. Assembly reads the generation. */
struct recorder_process {
	_Alignas(SESSION_PAGE) _Atomic uint64_t generation; /* epoch << 32 | process number */
	uint32_t parent;
	int32_t pid;
	uint64_t pid_namespace;
};

struct recorder {
	struct session_map map;
	_Atomic uint32_t epoch; /* odd while recording */
	uint32_t process;
};

extern struct recorder_process recorder_process;
extern struct recorder recorder;

/* Joins the recording that the environment names, if any. */
void record_start(void);

/* Starts to record into @arena, whose header is filled in. Call it inside module_run(). */
int recorder_begin(void *arena, size_t size);

/* Stops events at once, from any context. The sites stay as they are. */
void recorder_stop(void);

/* The process's generation; after a fork this is where the child gets its own. */
uint64_t recorder_generation(void);

/*
 * Calls the recorder and sleeps until its next round or for a while. False if it has died or has
 * not moved for long; the program must then go on without it. @patience starts with no naps.
 */
struct patience {
	uint32_t heartbeat;
	uint32_t naps;
	uint32_t naps_to_spare; /* beyond the usual two seconds' worth */
};

bool recorder_wait(struct patience *patience);

/* Whether waiting is of any use. Notices the recorder's death and stops the events. */
bool recorder_responds(void);

/* Wakes the recorder, unless that has been done. */
void recorder_call(void);

#endif
