/* -A, -R, --value and --when: whose values to record, and which. */
#ifndef CLI_SESSION_VALUES_H
#define CLI_SESSION_VALUES_H

#include "cli/base/options.h"
#include "cli/session/recipes.h"
#include "cli/symbols/values/expression.h"
#include "trace/read/candidate.h"

struct code_file;
struct nest_clock;

/* One use of any of those options. */
struct value_pattern {
	const char *option;
	const char *typed_as; /* of --value or --when */
	char *pattern;
	value_array spec;             /* of -A or -R; empty if the types are to be looked up */
	struct expression expression; /* of the other two */
	bool matched, typed, failed;
};

typedef ARRAY(struct value_pattern) value_patterns;

/* For a value_patterns. The last is for both --value and --when. */
option_setter option_set_arguments, option_set_result, option_set_expression;

struct values {
	value_patterns arguments, results, expressions, conditions;
	double budget; /* as values_start() has them; 0 if there is none */
	uint64_t kept_ns;
	struct recipe_book book;
	ARRAY(uint8_t) plans;       /* by function */
	ARRAY(struct scope) scopes; /* by file */
};

static inline bool values_are_wanted(const struct values *values)
{
	return values->arguments.count || values->results.count || values->expressions.count ||
	       values->conditions.count;
}

bool value_patterns_match(const value_patterns *patterns, const struct candidate *candidate);

/* Whether --value or --when names the function. */
static inline bool values_name(const struct values *values, const struct candidate *candidate)
{
	return value_patterns_match(&values->expressions, candidate) ||
	       value_patterns_match(&values->conditions, candidate);
}

/* Exits if an expression suits none of the functions that it names in the executable at @path. */
void values_check(struct values *values, const char *path);

/*
 * Under a @budget, in percent, threads get a ration for following pointers. What they skip at
 * entry they may read at the exit of a call that lasted @kept_ns.
 */
void values_start(struct values *values, struct recipes *recipes, double budget, uint64_t kept_ns);
/* Tells the threads of both in their own ticks, once @clock has a rate. See struct budget. */
void values_round(const struct values *values, const struct nest_clock *clock, double ration);

/*
 * PLAN_ARGUMENTS and PLAN_RESULT for a site that is to be recorded. Its recipe is then in place.
 * @watched says that a --snapshot-when names it.
 */
uint32_t values_plan(struct values *values, const struct code_file *file, uint32_t index,
                     bool watched);

/* Warns of each pattern that came to nothing. */
void values_warn(const struct values *values);

void values_free(struct values *values);

#endif
