/*
 * Time off the CPU where the kernel does not report each wait. A thread's CPU time says how long it
 * waited in all, and that is given to its longest calls first.
 */
#ifndef CLI_VIEWS_TOP_WAITS_H
#define CLI_VIEWS_TOP_WAITS_H

#include <stdint.h>

struct waits {
	uint64_t read_ns, ran_ns; /* when the thread's CPU time was last read, and what it was */
	/* The thread's time on the CPU and off it that no call has been given yet. */
	uint64_t running_ns, waiting_ns;
	uint64_t longest_ns; /* the self time of its longest calls lately */
};

void waits_begin(struct waits *waits, int tid);
/* For time that was all spent on the CPU. */
void waits_ran(struct waits *waits, uint64_t ns);
/* How much of the self time of a call that has just ended was spent off the CPU. */
uint64_t waits_guess(struct waits *waits, int tid, uint64_t self_ns);

#endif
