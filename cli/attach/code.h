/* Where in a process a borrowed thread finds the code of abi/borrow.h. For use in an errand. */
#ifndef CLI_ATTACH_CODE_H
#define CLI_ATTACH_CODE_H

#include "abi/borrow.h"
#include "abi/loader.h"
#include "cli/attach/remote.h"

#define MAX_STRAYS 1024

/* What the errands of one command have done to a process. It lies in errand_memory(). */
struct code_use {
	long filters_judged; /* one more than the most that a thread had then; 0 if none were judged
	                      */
	bool is_confined; /* a seccomp filter forbids the calls that only make a remainder exact */
	uint64_t slack;   /* where they wrote a copy that is still to be wiped, or 0 */
	uint8_t slack_before[LOADER_GIVE_UP];
	/* The threads that were left in borrow_resume(), in another copy than the runtime's. */
	size_t stray_count; /* it stays at MAX_STRAYS once it gets there */
	struct stray {
		int tid;
		uint64_t code, frame, sp;
	} strays[MAX_STRAYS];
};

/* Where @label lies in the copy at @code. */
static inline uint64_t code_label(uint64_t code, const void *label)
{
	return code + ((uintptr_t)label - (uintptr_t)borrow_entry);
}

/*
 * The best copy: the runtime's, which has unwind tables, or the loader's. Failing those, one is
 * written into the slack after a module's code, through the stopped thread @tid. 0 if that fails.
 */
uint64_t code_get(const struct remote *remote, int tid);

/* Whether @address is where @label lies in any copy. */
bool code_is_label(const struct remote *remote, uint64_t address, const void *label);

/* Whether it lies anywhere in one. */
bool code_holds(const struct remote *remote, uint64_t address);

void code_add_stray(const struct remote *remote, struct stray stray);
void code_remove_stray(const struct remote *remote, uint64_t frame);

/* Writes to code as a debugger does. The kernel may let only a tracer do that. */
bool code_write(const struct remote *remote, int tid, uint64_t address, const void *from,
                size_t size);

/* Fills in remote->code. */
void code_find(struct remote *remote);

/* The loader's code, which begins with a copy. */
extern const uint8_t loader_image[];
extern const size_t loader_image_size;

#endif
