/* Whether the program that is about to be run can join the recording. Safe after vfork. */
#ifndef INTERPOSE_PROGRAM_H
#define INTERPOSE_PROGRAM_H

#include "record/invitation.h"

struct program {
	int folder; /* as for execveat() */
	const char *path;
	bool search; /* in PATH, if it has no slash */
};

/* UNTRACED_NOT also if there is no telling. */
enum untraced_reason program_obstacle(const struct program *program,
                                      const struct invitation *invitation);

/* Whether an exec is sure to fail. */
bool program_is_absent(const struct program *program);

/* Why no program at all could join, from where this process stands. */
enum untraced_reason process_obstacle(const struct invitation *invitation);

#endif
