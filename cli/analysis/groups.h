/* Calls, counted apart by one of their recorded values. */
#ifndef CLI_ANALYSIS_GROUPS_H
#define CLI_ANALYSIS_GROUPS_H

#include "cli/analysis/profile.h"

#define GROUP_WITHOUT "(not recorded)"
#define GROUP_OTHERS "(others)"

struct group {
	char *text;  /* as in C, so no two are alike; or one of GROUP_* */
	char *plain; /* a string without its quotes */
	struct call_stats stats;
};

/* Zero it, and set the first two. */
struct groups {
	const char *by; /* a name as trace_value_key() gives it; spaces and a cast may differ */
	size_t limit;   /* values after so many go into one group, GROUP_OTHERS */
	ARRAY(struct group) rows;
	struct trace_map numbers; /* from 1, by a hash of the text */
	bool found;               /* some call had the value */
	ARRAY(char *) names;      /* of other values that were seen before that */
};

/* The number of the group for a call with these values, which may be NULL. Makes it if need be. */
size_t groups_place(struct groups *groups, const struct trace_values *arguments,
                    const struct trace_values *result);

/* Adds the calls of the functions that @patterns name. Returns as trace_read() does. */
int groups_read(struct groups *groups, struct trace *trace, const struct trace_filter *filter,
                const string_array *patterns);

/* False, after an error that offers the values that there are, if no call had the value. */
bool groups_check(const struct groups *groups);

/* Moves the figures into rows whose name is a group's text, and whose symbol is its plain form. */
void groups_to_profile(struct groups *groups, struct profile *profile);

void groups_free(struct groups *groups);

#endif
