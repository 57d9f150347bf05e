/* -A and -R: whose values to record, their recipes in the arena, and their fields in the trace. */
#ifndef CLI_SESSION_VALUES_H
#define CLI_SESSION_VALUES_H

#include "cli/base/options.h"
#include "cli/symbols/values/signature.h"
#include "heap/map.h"
#include "trace/write/writer.h"

struct code_file;

/* One -A or -R. */
struct value_pattern {
	char *pattern;
	value_array spec; /* empty if the types are to be looked up */
	bool matched, typed;
};

typedef ARRAY(struct value_pattern) value_patterns;

/* For a value_patterns. */
option_setter option_set_arguments, option_set_result;

struct values {
	value_patterns arguments, results;
	struct recipes *recipes;
	ARRAY(struct value_source) sources; /* a copy of those in @recipes */
	struct trace_map places;            /* a recipe's, from 1, by its hash */
	ARRAY(uint8_t) plans;               /* by function */
	struct trace_map signatures;        /* by function */
	struct trace_map enumerations;      /* ids, by the entry's address */
	ARRAY(char *) texts;
	bool full; /* some recipe found no room */
};

/* PLAN_ARGUMENTS and PLAN_RESULT for a site that is to be recorded. Its recipe is then in place. */
uint32_t values_plan(struct values *values, const struct code_file *file, uint32_t index);

void values_define(struct values *values, struct trace_writer *writer, uint32_t function);

/* Warns of each pattern that came to nothing. */
void values_warn(const struct values *values);

void values_free(struct values *values);

#endif
