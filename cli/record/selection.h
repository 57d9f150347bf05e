/* Which functions the user asked for, and which of the patterns found any. */
#ifndef CLI_RECORD_SELECTION_H
#define CLI_RECORD_SELECTION_H

#include <stdbool.h>

#include "cli/base/memory.h"

struct pattern_set {
	string_array patterns;
	ARRAY(bool) matched;
};

struct selection {
	struct pattern_set patch;       /* -P */
	struct pattern_set unpatch;     /* -U */
	struct pattern_set only_under;  /* -F */
	struct pattern_set not_under;   /* -N */
	struct pattern_set tracepoints; /* -T */
};

/* A function as patterns see it. @name may be NULL. */
struct candidate {
	const char *name;
	const char *symbol;
	const char *module;
};

bool pattern_set_matches(struct pattern_set *set, const struct candidate *candidate);

/* Warns of each pattern that has matched no @what. */
void pattern_set_warn(struct pattern_set *set, const char *option, const char *what);

bool selection_is_everything(const struct selection *selection);

/* Whether to patch the function. One that -F or -N names is patched even if -P does not name it. */
bool selection_wants(struct selection *selection, const struct candidate *candidate);

void selection_warn(struct selection *selection);
void selection_free(struct selection *selection);

#endif
