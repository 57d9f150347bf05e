#include "cli/session/inlined.h"

#include "cli/symbols/inlining.h"

#define HOSTS_NAMED 8

static void tell(const struct planner *planner, const char *pattern)
{
	string_array hosts = { 0 };
	char *names = xstrdup("");

	array_for_each(file, &planner->catalog.files)
		if ((*file)->binary && (*file)->count && !(*file)->exports && !(*file)->entries)
			binary_inlined_into((*file)->binary, pattern, &hosts);
	plain_inlined_into(&planner->plain, pattern, &hosts);
	for (size_t i = 0; i < min(hosts.count, (size_t)HOSTS_NAMED); i++) {
		char *before = names;

		names = xasprintf("%s%s%s", before, i ? ", " : "", hosts.items[i]);
		free(before);
	}
	if (hosts.count > HOSTS_NAMED)
		print_notice("'%s' was inlined into %s and %zu more", pattern, names,
		             hosts.count - HOSTS_NAMED);
	else if (hosts.count)
		print_notice("'%s' was inlined into %s", pattern, names);
	free(names);
	array_free(&hosts);
}

void inlined_tell(struct planner *planner)
{
	struct selection *selection = planner->selection;
	const struct values *values = &selection->values;
	struct pattern_set *sets[] = { &selection->patch, &selection->count, &selection->only_under,
		                       &selection->not_under };
	const value_patterns *lists[] = { &values->arguments, &values->results,
		                          &values->expressions, &values->conditions };

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		for (size_t at = 0; at < sets[i]->patterns.count; at++)
			if (!*array_at(&sets[i]->matched, at))
				tell(planner, sets[i]->patterns.items[at]);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		array_for_each(pattern, lists[i])
			if (!pattern->matched)
				tell(planner, pattern->pattern);
	array_for_each(watch, &selection->watches)
		if (!watch->matched)
			tell(planner, watch->pattern);
}
