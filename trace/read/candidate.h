/* Tries a pattern on every name that a function has, or is shown by. */
#ifndef TRACE_READ_CANDIDATE_H
#define TRACE_READ_CANDIDATE_H

#include <stdint.h>

#include "trace/read/name.h"

struct candidate {
	const char *name;   /* NULL: it is worked out from @symbol, if the answer depends on it */
	const char *symbol; /* may be NULL if @name is not */
	const char *module; /* a path */
	const struct alias *aliases;

	/* What tells it from its namesakes. */
	uint64_t address;
	const char *file;
	unsigned line;
	/* If not NULL, fills in @file and @line from @owner. Few patterns need them. */
	void (*find_source)(struct candidate *candidate);
	void *owner;
};

bool candidate_matches(const char *pattern, const struct candidate *candidate);

/* A line to add to a message about a @pattern that matches nothing, or "". */
const char *pattern_advice(const char *pattern);

#endif
