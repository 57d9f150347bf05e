#include "cli/session/values.h"

#include <math.h>
#include <string.h>

#include "cli/base/message.h"
#include "cli/session/planner.h"
#include "cli/symbols/scanner.h"
#include "cli/symbols/values/fields.h"
#include "cli/symbols/values/spec.h"
#include "trace/nest/nest.h"
#include "trace/read/name.h"

#define PLANNED 1U
#define BURST_NS 2e9 /* a thread saves up its share of this long */

/* A function whose values are asked for. */
struct asked {
	struct candidate candidate;
	struct subject subject;
	bool typed; /* @known says what it takes and returns */
	struct signature known;
	char *prototype;     /* the text that it borrows from */
	value_array spelled; /* its arguments by a spec */
};

/* Whether any pattern matches. Sets @spec to the last spec among those that do. */
static bool choose(value_patterns *patterns, const struct asked *asked, const value_array **spec)
{
	bool any = false;

	*spec = NULL;
	array_for_each(pattern, patterns) {
		if (!candidate_matches(pattern->pattern, &asked->candidate))
			continue;
		any = pattern->matched = true;
		/* A spec tells of the function as it was written. */
		if (pattern->spec.count && !asked->subject.is_clone)
			*spec = &pattern->spec;
	}
	array_for_each(pattern, patterns)
		if (!pattern->typed && (*spec || asked->typed))
			pattern->typed = candidate_matches(pattern->pattern, &asked->candidate);
	return any;
}

/* @function may be NULL. Its own code starts at @body. */
static void look_up(struct asked *asked, struct function *function, uint64_t body)
{
	struct subject *subject = &asked->subject;
	struct binary *binary = subject->scope->binary;

	subject->convention = convention_by_machine(binary_machine(binary));
	subject->is_clone = symbol_is_clone(asked->candidate.symbol);
	subject->viewpoint.name = function ? function_name(function) : "";
	if (!subject->convention)
		return;
	asked->typed = (subject->is_import &&
	                signature_from_prototype(&asked->known, asked->candidate.symbol,
	                                         subject->convention, &asked->prototype)) ||
	               (function && function->address &&
	                signature_from_dwarf(&asked->known, binary, function, body));
	subject->viewpoint.entry = asked->known.entry;
	subject->arguments = asked->typed ? &asked->known.arguments : NULL;
}

/* Returns whether -A names the function. */
static bool choose_arguments(struct values *values, struct asked *asked)
{
	const value_array *spec;
	bool chosen = choose(&values->arguments, asked, &spec);

	if (!spec)
		return chosen && asked->typed;
	array_for_each(value, spec)
		array_push(&asked->spelled, *value);
	spec_place_arguments(&asked->spelled, asked->subject.convention);
	asked->subject.arguments = &asked->spelled;
	return true;
}

static void forget(struct asked *asked)
{
	array_free(&asked->known.arguments);
	array_free(&asked->spelled);
	free(asked->prototype);
}

static bool compile_pattern(struct value_pattern *pattern, struct asked *asked,
                            struct bytecode *code, bool condition)
{
	return (condition ? expression_compile_condition
	                  : expression_compile_value)(&pattern->expression, &asked->subject, code);
}

/* Warns of the first function that does not suit each pattern. */
static bool add_pattern(struct value_pattern *pattern, struct asked *asked, struct bytecode *code,
                        bool condition)
{
	if (compile_pattern(pattern, asked, code, condition))
		return true;
	if (!pattern->failed)
		print_warning("%s for %s: %s\n%s, nor for any other function like it.",
		              pattern->option, asked->subject.viewpoint.name,
		              pattern->expression.error,
		              condition ? "No call is chosen for it" : "It is not recorded there");
	pattern->failed = true;
	return false;
}

/* A call must meet all the conditions of its function. */
static void add_conditions(struct values *values, struct asked *asked, struct bytecode *code)
{
	array_for_each(pattern, &values->conditions) {
		bool first = !code->steps.count;

		if (!candidate_matches(pattern->pattern, &asked->candidate))
			continue;
		pattern->matched = true;
		if (!add_pattern(pattern, asked, code, true)) {
			code_cut(code, 0, 0);
			code_constant(code, 0);
		} else if (!first) {
			code_add(code, STEP_BOTH, 0, 0);
		}
	}
}

static bool has_field(const struct bytecode *code, const char *name)
{
	array_for_each(field, &code->fields) {
		size_t length = field->whole ? field->whole - 1 : strlen(field->name ?: "");

		if (length == strlen(name) && !strncmp(field->name ?: "", name, length))
			return true;
	}
	return false;
}

/* What the user has named must fit, so the arguments get the room that is left. */
static void add_arguments(struct values *values, struct asked *asked, bool all,
                          struct bytecode *code)
{
	struct bytecode trial = { .site = code->site };

	array_for_each(pattern, &values->expressions) {
		if (!candidate_matches(pattern->pattern, &asked->candidate))
			continue;
		pattern->matched = true;
		add_pattern(pattern, asked, &trial, false);
	}
	if (all)
		fields_add_arguments(asked->subject.scope, code, asked->subject.arguments,
		                     trial.fields.count);
	array_for_each(pattern, &values->expressions)
		if (has_field(&trial, pattern->expression.text) &&
		    !has_field(code, pattern->expression.text))
			compile_pattern(pattern, asked, code, false);
	code_free(&trial);
}

static void add_result(struct values *values, struct asked *asked, struct bytecode *code)
{
	struct value result = asked->known.result;
	const value_array *spec;

	if (!choose(&values->results, asked, &spec))
		return;
	if (spec) {
		result = (struct value){ .type = spec->items->type };
		spec_place_result(&result, asked->subject.convention);
	}
	fields_add_result(asked->subject.scope, code, &result);
}

static void write_code(struct values *values, struct asked *asked, bool watched,
                       struct recipe_code *code)
{
	bool all = choose_arguments(values, asked), follows;

	add_conditions(values, asked, &code->condition);
	add_arguments(values, asked, all, &code->arguments);
	add_result(values, asked, &code->result);
	if (all && !asked->spelled.count)
		fields_add_filled(&code->result, &code->arguments, &asked->known);
	if (code_uses(&code->result, STEP_ENTERED))
		code->flags |= RECIPE_NEEDS_ENTRY;
	follows = code_uses(&code->arguments, STEP_LOAD) || code_uses(&code->arguments, STEP_TEXT);
	if (watched ? code->arguments.fields.count : follows && values->kept_ns)
		code->flags |= RECIPE_LATE;
}

static uint32_t plan_of(const struct recipe_code *code)
{
	return (code->condition.steps.count || code->arguments.steps.count ? PLAN_ARGUMENTS : 0) |
	       (code->result.steps.count || code->flags ? PLAN_RESULT : 0);
}

static bool is_asked(const struct values *values, const struct candidate *candidate)
{
	return value_patterns_match(&values->arguments, candidate) ||
	       value_patterns_match(&values->results, candidate) || values_name(values, candidate);
}

static uint64_t site_size(struct binary *binary)
{
	const struct scanner *scanner = scanner_by_machine(binary_machine(binary));

	return scanner ? scanner->site_size : 0;
}

static uint32_t plan_function(struct values *values, const struct code_file *file, uint32_t index,
                              bool watched)
{
	uint64_t site = code_file_site(file, index);
	struct recipe_code code = { { .site = site }, { .site = site }, { .site = site }, 0 };
	struct nameless room;
	struct asked asked = { code_file_candidate(file, index, &room),
		               .subject.is_import = file->exports };
	uint32_t plan;

	if (!file->binary || !is_asked(values, &asked.candidate))
		return 0;
	asked.subject.scope = array_at(&values->scopes, file->id);
	asked.subject.scope->binary = file->binary;
	look_up(&asked, code_file_function(file, index),
	        file->file_start + file->offsets[index] +
	                (file->exports || file->entries ? 0 : site_size(file->binary)));
	if (asked.subject.convention)
		write_code(values, &asked, watched, &code);
	plan = plan_of(&code);
	if (plan && !recipes_publish(&values->book, file->first_function + index, &code))
		plan = 0;
	code_free(&code.condition);
	code_free(&code.arguments);
	code_free(&code.result);
	forget(&asked);
	return plan;
}

uint32_t values_plan(struct values *values, const struct code_file *file, uint32_t index,
                     bool watched)
{
	uint32_t function = file->first_function + index;

	if (file->plans[index] != PLAN_TIMED && file->plans[index] != PLAN_UNTIMED)
		return 0;
	if (!*array_at(&values->plans, function))
		values->plans.items[function] =
			(uint8_t)(PLANNED | plan_function(values, file, index, watched));
	return values->plans.items[function] & ~PLANNED;
}

/* Where the function's own code starts: after its site, which may follow a landing pad. */
static uint64_t body_of(struct binary *binary, const struct function *function)
{
	const struct site_section *table = binary_sites(binary);

	for (size_t i = 0; i < table->count; i++)
		if (table->sites[i] - function->address < function->size)
			return table->sites[i] + site_size(binary);
	return function->address;
}

static bool suits(struct values *values, struct value_pattern *pattern, struct asked *asked,
                  struct function *function)
{
	struct bytecode code = { 0 };
	bool compiled = true;

	look_up(asked, function, body_of(asked->subject.scope->binary, function));
	if (asked->subject.convention) {
		choose_arguments(values, asked);
		compiled =
			compile_pattern(pattern, asked, &code, !strcmp(pattern->option, "--when"));
	}
	code_free(&code);
	forget(asked);
	return compiled;
}

static void check_pattern(struct values *values, struct value_pattern *pattern, struct scope *scope)
{
	size_t count;
	struct function *functions = binary_functions(scope->binary, &count), *failed = NULL;

	/* Such a pattern is as likely to be meant for a library. */
	if (*pattern->pattern == '*')
		return;
	for (struct function *function = functions; function < functions + count; function++) {
		struct asked asked = { function_candidate(scope->binary, function,
			                                  binary_path(scope->binary)),
			               .subject.scope = scope };

		if (symbol_is_cold_part(function->symbol) ||
		    !candidate_matches(pattern->pattern, &asked.candidate))
			continue;
		if (suits(values, pattern, &asked, function))
			return;
		failed = function;
	}
	if (failed)
		die_usage("%s for %s: %s", pattern->option, function_name(failed),
		          pattern->expression.error);
}

void values_check(struct values *values, const char *path)
{
	struct scope scope = { 0 };

	if (binary_open(path, &scope.binary))
		return;
	array_for_each(pattern, &values->expressions)
		check_pattern(values, pattern, &scope);
	array_for_each(pattern, &values->conditions)
		check_pattern(values, pattern, &scope);
	scope_free(&scope);
	binary_close(scope.binary);
}

void values_start(struct values *values, struct recipes *recipes, double budget, uint64_t kept_ns)
{
	values->book.shared = recipes;
	if (budget <= 0 || !values_are_wanted(values))
		return;
	values->budget = budget;
	values->kept_ns = kept_ns;
}

void values_round(const struct values *values, const struct nest_clock *clock, double ration)
{
	struct recipes *recipes = values->book.shared;
	double ns_per_tick = ldexp((double)clock->scale, -32);

	if (values->budget == 0 || !clock->scale)
		return;
	recipes->burst_ticks = (uint64_t)(BURST_NS / ns_per_tick);
	/* A thread's own measure of a call is a little shorter than the trace's. */
	recipes->kept_ticks =
		(uint64_t)fmin(ceil(0.9 * (double)values->kept_ns / ns_per_tick), 0x1p62);
	recipes->patience = (uint32_t)fmin(ceil(1 / ration), 1e6);
}
