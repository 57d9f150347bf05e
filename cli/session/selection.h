/* Which functions the user asked for, and which of the patterns found any. */
#ifndef CLI_SESSION_SELECTION_H
#define CLI_SESSION_SELECTION_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/session/values.h"
#include "heap/memory.h"
#include "trace/read/candidate.h"

struct pattern_set {
	string_array patterns;
	ARRAY(bool) matched;
};

/* A --snapshot-when. */
struct watch {
	char *pattern;
	uint64_t ns;
	bool matched;
	bool warned;  /* that it matches nothing */
	bool untimed; /* it names a function whose returns cannot be seen */
};

struct selection {
	struct pattern_set patch;       /* -P */
	struct pattern_set unpatch;     /* -U */
	struct pattern_set count;       /* --count */
	struct pattern_set only_under;  /* -F */
	struct pattern_set not_under;   /* -N */
	struct pattern_set tracepoints; /* -T */
	string_array probe_types;       /* for each of those, what follows its = */
	struct values values;           /* -A, -R, --value and --when */
	ARRAY(struct watch) watches;
};

bool pattern_set_matches(struct pattern_set *set, const struct candidate *candidate);

/* Warns of each pattern that has matched no @what. @advice ends the message. */
void pattern_set_warn(struct pattern_set *set, const char *option, const char *what,
                      const char *advice);

static inline bool selection_is_everything(const struct selection *selection)
{
	return !selection->patch.patterns.count && !selection->unpatch.patterns.count &&
	       !selection->only_under.patterns.count && !selection->not_under.patterns.count &&
	       !selection->count.patterns.count && !selection->watches.count;
}

/* Whether to patch the function. One that -F, -N, --value or --when names needs no -P. */
bool selection_wants(struct selection *selection, const struct candidate *candidate);

/* The filters and --snapshot-when go by the calls of the functions that they name. */
bool selection_needs_timing(struct selection *selection, const struct candidate *candidate);

/* Whether a function that is wanted is only to be counted. */
bool selection_counts(struct selection *selection, const struct candidate *candidate);

/* The number, from 1, of the strictest --snapshot-when that names the function; or 0. */
uint32_t selection_watch(struct selection *selection, const struct candidate *candidate);

/* What a pattern asks of a file without sites. */
enum reach {
	REACH_NONE,
	REACH_FUNCTION,
	REACH_CALLEES, /* it is about what the function calls, too */
};

/* Such a file, and how patterns get there. */
struct reaching {
	const char *path; /* NULL for any that a pattern names */
	bool is_program;  /* that was launched or attached to: a pattern need not name it */
	bool by_module;   /* a pattern that names it reaches into it */
};

bool selection_may_reach(const struct selection *selection);
bool selection_may_reach_callees(const struct selection *selection);

/* For the function @candidate, or with NULL for any that the file may have. */
enum reach selection_reach(const struct selection *selection, const struct reaching *file,
                           const struct candidate *candidate);

void selection_warn(struct selection *selection, const char *advice);
/* A part of the above, for as soon as it is known. It warns of nothing twice. */
void selection_warn_of_watches(struct selection *selection);
void selection_free(struct selection *selection);

#endif
