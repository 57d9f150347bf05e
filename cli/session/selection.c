#include "cli/session/selection.h"

#include <string.h>

#include "common/pattern.h"

bool pattern_set_matches(struct pattern_set *set, const struct candidate *candidate)
{
	bool found = false;

	for (size_t i = 0; i < set->patterns.count; i++) {
		bool *matched = array_at(&set->matched, i);

		if (!(found && *matched) && candidate_matches(set->patterns.items[i], candidate))
			found = *matched = true;
	}
	return found;
}

void pattern_set_warn(struct pattern_set *set, const char *option, const char *what,
                      const char *advice)
{
	for (size_t i = 0; i < set->patterns.count; i++)
		if (!*array_at(&set->matched, i))
			print_warning("%s '%s' matches no %s\n"
			              "A pattern is a glob on the whole name, such as 'parse_*'; "
			              "`latent list PROGRAM` shows the names.%s%s",
			              option, set->patterns.items[i], what,
			              pattern_advice(set->patterns.items[i]), advice);
}

uint32_t selection_watch(struct selection *selection, const struct candidate *candidate)
{
	const struct watch *best = NULL;

	array_for_each(watch, &selection->watches) {
		if (!candidate_matches(watch->pattern, candidate))
			continue;
		watch->matched = true;
		if (!best || watch->ns < best->ns)
			best = watch;
	}
	return best ? (uint32_t)(best - selection->watches.items) + 1 : 0;
}

void selection_warn_of_watches(struct selection *selection)
{
	array_for_each(watch, &selection->watches) {
		if (!watch->matched && !watch->warned)
			print_warning(
				"--snapshot-when '%s' matches no function that is recorded\n"
				"`latent list` shows the names. A function that was inlined has no site.",
				watch->pattern);
		else if (watch->untimed)
			print_warning(
				"--snapshot-when '%s' matches a function that cannot be timed, since it depends on its return address\n"
				"Name its caller.",
				watch->pattern);
		watch->warned = true;
		watch->untimed = false;
	}
}

bool selection_wants(struct selection *selection, const struct candidate *candidate)
{
	/* Every set is asked, so that each pattern is seen to match. */
	bool wanted = !selection->patch.patterns.count;

	wanted |= pattern_set_matches(&selection->patch, candidate);
	wanted |= pattern_set_matches(&selection->count, candidate);
	wanted |= pattern_set_matches(&selection->only_under, candidate);
	wanted |= pattern_set_matches(&selection->not_under, candidate);
	wanted |= values_name(&selection->values, candidate);
	wanted &= !pattern_set_matches(&selection->unpatch, candidate);
	return selection_watch(selection, candidate) || wanted;
}

bool selection_needs_timing(struct selection *selection, const struct candidate *candidate)
{
	return value_patterns_match(&selection->values.conditions, candidate) ||
	       pattern_set_matches(&selection->only_under, candidate) ||
	       pattern_set_matches(&selection->not_under, candidate) ||
	       selection_watch(selection, candidate);
}

bool selection_counts(struct selection *selection, const struct candidate *candidate)
{
	return pattern_set_matches(&selection->count, candidate) &&
	       !values_name(&selection->values, candidate) &&
	       !selection_needs_timing(selection, candidate);
}

bool selection_may_reach_callees(const struct selection *selection)
{
	return selection->only_under.patterns.count || selection->watches.count ||
	       selection->values.conditions.count;
}

bool selection_may_reach(const struct selection *selection)
{
	return selection->patch.patterns.count || selection->count.patterns.count ||
	       selection->values.expressions.count || selection_may_reach_callees(selection);
}

static bool reaches(const char *pattern, const struct reaching *file,
                    const struct candidate *candidate)
{
	if (!file->path)
		return strchr(pattern, '@');

	bool gets_there = pattern_names_module(pattern, file->path)
	                          ? file->by_module
	                          : file->is_program && pattern_reaches(pattern, file->path);

	return gets_there && (!candidate || candidate_matches(pattern, candidate));
}

enum reach selection_reach(const struct selection *selection, const struct reaching *file,
                           const struct candidate *candidate)
{
	array_for_each(pattern, &selection->only_under.patterns)
		if (reaches(*pattern, file, candidate))
			return REACH_CALLEES;
	array_for_each(watch, &selection->watches)
		if (reaches(watch->pattern, file, candidate))
			return REACH_CALLEES;
	array_for_each(condition, &selection->values.conditions)
		if (reaches(condition->pattern, file, candidate))
			return REACH_CALLEES;
	array_for_each(pattern, &selection->patch.patterns)
		if (reaches(*pattern, file, candidate))
			return REACH_FUNCTION;
	array_for_each(pattern, &selection->count.patterns)
		if (reaches(*pattern, file, candidate))
			return REACH_FUNCTION;
	array_for_each(value, &selection->values.expressions)
		if (reaches(value->pattern, file, candidate))
			return REACH_FUNCTION;
	return REACH_NONE;
}

void selection_warn(struct selection *selection, const char *advice)
{
	static const char what[] = "function that can be traced";

	pattern_set_warn(&selection->patch, "-P", what, advice);
	pattern_set_warn(&selection->unpatch, "-U", what, advice);
	pattern_set_warn(&selection->count, "--count", what, advice);
	pattern_set_warn(&selection->only_under, "-F", what, advice);
	pattern_set_warn(&selection->not_under, "-N", what, advice);
	values_warn(&selection->values);
	selection_warn_of_watches(selection);
}

static void pattern_set_free(struct pattern_set *set)
{
	array_free(&set->patterns);
	array_free(&set->matched);
}

void selection_free(struct selection *selection)
{
	pattern_set_free(&selection->patch);
	pattern_set_free(&selection->unpatch);
	pattern_set_free(&selection->count);
	pattern_set_free(&selection->only_under);
	pattern_set_free(&selection->not_under);
	pattern_set_free(&selection->tracepoints);
	array_free(&selection->probe_types);
	values_free(&selection->values);
	array_for_each(watch, &selection->watches)
		free(watch->pattern);
	array_free(&selection->watches);
}
