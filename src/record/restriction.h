/*
 * The system calls by which a program forbids itself, and so the runtime, what a recording needs.
 *
 * The preloaded library stands in for libc's wrappers of those. In a process that was attached to
 * and in a static executable nothing can, so there the wrappers get sites. Before a call that the
 * recording would make harmful, the process leaves the recording.
 */
#ifndef RECORD_RESTRICTION_H
#define RECORD_RESTRICTION_H

enum restriction {
	RESTRICTS_NOTHING,
	RESTRICTS_BY_FILTER, /* which is the third argument */
	RESTRICTS_STRICTLY,
	RESTRICTS_COUNTER,
	RESTRICTS_BY_LOCKING,
	RESTRICTS_ADDRESS_SPACE, /* likewise the limit */
};

enum restriction restriction_of(long number, const long words[3]);

/* Set and clear the sites' listeners, for the next commit, under the patching lock. */
void restrictions_watch(void);
void restrictions_unwatch(void);

#endif
