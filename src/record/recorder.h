/* This process's part in a recording. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "abi/session.h"
#include "arch_text.h"

/*
 * A generation names one recording in one process. A thread whose ring is of another generation
 * joins afresh, which is how forks and later recordings are noticed.
 */
#define GENERATION_FORKED 0
#define GENERATION_NEW_THREAD 1 /* never the process's */
#define GENERATION_OFF 2
#define GENERATION_OFFER 16 /* plus the kind of an event; never the process's */

static inline uint32_t generation_epoch(uint64_t generation)
{
	return (uint32_t)(generation >> 32);
}

/* The kernel zeroes this in the child of any kind of fork. Assembly reads the generation. */
struct recorder_process {
	_Alignas(ARCH_LARGEST_PAGE) _Atomic uint64_t generation; /* epoch << 32 | process number */
	uint32_t parent;
	int32_t pid;
	uint64_t pid_namespace;
};

struct module;

/* What does the command's work, in a process that records itself. */
struct own_hooks {
	void (*answer)(struct module *module, struct session_request *request);
	/* The rest is called at any instruction. */
	void (*make_room)(void);                      /* for a new thread */
	void (*used)(const void *start, size_t size); /* of the arena, for the first time */
	void (*block_taken)(struct session_thread *thread);
};

/* The edges are reported as used this many at a time, and one step ahead. */
#define OWN_EDGE_STEP 512U

struct recorder {
	struct session_map map;
	_Atomic uint32_t epoch;   /* odd while recording */
	_Atomic uint32_t process; /* its number, which a forked child finds here */
	uint64_t cookie;
	bool attached;  /* the command came later, and can come again to finish what was left */
	uint32_t image; /* differs after an exec */
	const struct own_hooks *_Atomic own; /* or NULL */
};

extern struct recorder_process recorder_process;
extern struct recorder recorder;

static inline struct session_status *recorder_status(void)
{
	return &recorder.map.header->status;
}

static inline void recorder_first_use(const void *start, size_t size)
{
	const struct own_hooks *own = recorder.own;

	if (own)
		own->used(start, size);
}

static inline bool epoch_is_on(uint32_t epoch)
{
	return epoch % 2;
}

/* These two need the patching lock. The first takes up an arena; the second lets events flow. */
int recorder_prepare(void *arena, size_t size, uint64_t cookie);
void recorder_go(void);

/* What the kernel does to the child of a fork, for kernels and emulators that do not. */
void recorder_forked(void);

/* Stops events at once, from any context. The sites stay as they are. */
void recorder_stop(void);

/* The process's generation; after a fork this is where the child gets its own. */
uint64_t recorder_generation(void);

struct patience {
	uint32_t heartbeat;
	uint32_t naps;
	uint32_t naps_to_spare; /* beyond the usual two seconds' worth */
	uint64_t deadline;      /* unless 0, when to give up on a recorder that is still alive */
};

/*
 * Calls the recorder and sleeps until its next round or for a while. False if it has died or has
 * not moved for long; the program must then go on without it. @patience starts with no naps.
 */
bool recorder_wait(struct patience *patience);

/* Stops the events if the recorder has died. */
bool recorder_is_alive(void);

/* Wakes the recorder, unless that has been done. */
void recorder_call(void);

#endif
