#include "cli/session/selection.h"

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

void pattern_set_warn(struct pattern_set *set, const char *option, const char *what)
{
	for (size_t i = 0; i < set->patterns.count; i++)
		if (!*array_at(&set->matched, i))
			print_warning("%s '%s' matches no %s\n"
			              "A pattern is a glob on the whole name, such as 'parse_*'; "
			              "`latent list PROGRAM` shows the names.%s",
			              option, set->patterns.items[i], what,
			              pattern_advice(set->patterns.items[i]));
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
		if (!watch->matched)
			print_warning(
				"--snapshot-when '%s' matches no function that is recorded\n"
				"`latent list` shows the names. A function that was inlined has no site.",
				watch->pattern);
		else if (watch->untimed)
			print_warning(
				"--snapshot-when '%s' matches a function that cannot be timed, since it depends on its return address\n"
				"Name its caller.",
				watch->pattern);
		watch->matched = true;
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
	wanted &= !pattern_set_matches(&selection->unpatch, candidate);
	return selection_watch(selection, candidate) || wanted;
}

bool selection_needs_timing(struct selection *selection, const struct candidate *candidate)
{
	return pattern_set_matches(&selection->only_under, candidate) ||
	       pattern_set_matches(&selection->not_under, candidate) ||
	       selection_watch(selection, candidate);
}

bool selection_counts(struct selection *selection, const struct candidate *candidate)
{
	return pattern_set_matches(&selection->count, candidate) &&
	       !selection_needs_timing(selection, candidate);
}

void selection_warn(struct selection *selection)
{
	static const char what[] = "function with a site";

	pattern_set_warn(&selection->patch, "-P", what);
	pattern_set_warn(&selection->unpatch, "-U", what);
	pattern_set_warn(&selection->count, "--count", what);
	pattern_set_warn(&selection->only_under, "-F", what);
	pattern_set_warn(&selection->not_under, "-N", what);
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
	values_free(&selection->values);
	array_for_each(watch, &selection->watches)
		free(watch->pattern);
	array_free(&selection->watches);
}
