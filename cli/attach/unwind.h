/* The calls that a thread of another process is in. */
#ifndef CLI_ATTACH_UNWIND_H
#define CLI_ATTACH_UNWIND_H

#include "cli/attach/tracee.h"

#define SAMPLE_STACK (16 << 10)

/*
 * A thread at one moment. Unwinding takes far longer than copying, so it is done afterwards; frames
 * beyond the copy are read from the live stack, where they are old and unlikely to have changed.
 */
struct stack_sample {
	int tid;
	bool all_registers;
	struct registers registers;
	struct proc_syscall call; /* that sample_thread() found it in; else its number is -1 */
	size_t size;
	uint8_t stack[SAMPLE_STACK];
};

struct remote_frame {
	uint64_t pc;      /* inside the function, even if the frame holds a return address */
	uint64_t sp;      /* at the function's first instruction; 0 if that is not known */
	bool interrupted; /* @pc is the next instruction: the first frame, or a signal's victim */
};

typedef ARRAY(struct remote_frame) frame_array;

struct unwinder {
	const struct remote *remote;
	Dwfl *dwfl;
	const struct stack_sample *sample;
};

void sample_stopped(struct stack_sample *sample, const struct remote *remote,
                    const struct tracee *tracee);

/* Stops the thread for a moment, unless it is better left alone. For use in an errand. */
bool sample_thread(struct stack_sample *sample, struct unwinder *unwinder, int tid);

void unwinder_open(struct unwinder *unwinder, const struct remote *remote);
void unwinder_close(struct unwinder *unwinder);

/* Innermost first, as far as they can be found; to be freed. */
frame_array unwind(struct unwinder *unwinder, const struct stack_sample *sample);

/* Whether they reach the thread's first. */
bool frames_are_whole(const struct unwinder *unwinder, const frame_array *frames);

#endif
