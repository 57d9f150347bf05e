#include "cli/record/selection.h"

#include "cli/symbols/name.h"

bool pattern_set_matches(struct pattern_set *set, const struct candidate *candidate)
{
	bool found = false;

	for (size_t i = 0; i < set->patterns.count; i++) {
		bool *matched = array_at(&set->matched, i);

		if (!(found && *matched) && pattern_matches(set->patterns.items[i], candidate->name,
		                                            candidate->symbol, candidate->module))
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
			              "`latent list PROGRAM` shows the names.",
			              option, set->patterns.items[i], what);
}

bool selection_is_everything(const struct selection *selection)
{
	return !selection->patch.patterns.count && !selection->unpatch.patterns.count &&
	       !selection->only_under.patterns.count && !selection->not_under.patterns.count;
}

bool selection_wants(struct selection *selection, const struct candidate *candidate)
{
	/* Every set is asked, so that each pattern is seen to match. */
	bool wanted = !selection->patch.patterns.count;

	wanted |= pattern_set_matches(&selection->patch, candidate);
	wanted |= pattern_set_matches(&selection->only_under, candidate);
	wanted |= pattern_set_matches(&selection->not_under, candidate);
	return !pattern_set_matches(&selection->unpatch, candidate) && wanted;
}

void selection_warn(struct selection *selection)
{
	static const char what[] = "function with a site";

	pattern_set_warn(&selection->patch, "-P", what);
	pattern_set_warn(&selection->unpatch, "-U", what);
	pattern_set_warn(&selection->only_under, "-F", what);
	pattern_set_warn(&selection->not_under, "-N", what);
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
	pattern_set_free(&selection->only_under);
	pattern_set_free(&selection->not_under);
	pattern_set_free(&selection->tracepoints);
}
