#include "cli/views/html/choice.h"

/* Only this many whole calls are searched for one that holds another. */
#define MOST_HOLDERS 256

#define compare_numbers(a, b) (((a) > (b)) - ((a) < (b)))

/* Every function's slowest call comes before any function's second slowest. */
static int compare_ranks(const void *left, const void *right)
{
	const struct pick *a = left, *b = right;

	return compare_numbers(a->rank, b->rank) ?: compare_numbers(b->ns, a->ns);
}

/* Who wonders why a call was slow means one that is usually fast, rather than main(). */
static int compare_interest(const void *left, const void *right)
{
	const struct pick *a = left, *b = right;

	return compare_numbers(!!a->rank, !!b->rank) ?: compare_numbers(b->outlier, a->outlier) ?:
	       compare_numbers(b->ns, a->ns) ?: compare_numbers(b->size, a->size);
}

static int compare_places(const void *left, const void *right)
{
	const struct pick *a = left, *b = right;

	return compare_numbers(a->stack, b->stack) ?: compare_numbers(a->ordinal, b->ordinal);
}

static bool holds(const struct pick *outer, const struct pick *inner)
{
	return outer->stack == inner->stack && inner->ordinal - outer->ordinal < outer->size;
}

/* Marks the picks that fit whole, and returns how many calls that makes. */
static uint64_t choose_whole(pick_array *picks, uint64_t budget)
{
	const struct pick *holders[MOST_HOLDERS];
	uint64_t left = budget;
	size_t count = 0;

	array_sort(picks, compare_interest);
	array_for_each(pick, picks) {
		bool held = false;

		for (size_t i = 0; i < count && !held; i++)
			held = holds(holders[i], pick);
		/* Each leaves a little for those that follow. */
		if (held || pick->size > left - left / 16)
			continue;
		pick->whole = true;
		left -= pick->size;
		if (count < MOST_HOLDERS)
			holders[count++] = pick;
	}
	return budget - left;
}

/* The least of 1, 2, ... 9, 10, 20 and so on that at most @budget durations reach. */
static uint64_t choose_length(const struct histogram *durations, uint64_t budget)
{
	uint64_t ns = 1, step = 1;

	while (durations->count - histogram_count_below(durations, ns) > budget &&
	       step < UINT64_MAX / 100) {
		ns += step;
		step = ns == 10 * step ? ns : step;
	}
	return ns;
}

struct choice choose_calls(const struct survey *survey, uint64_t budget)
{
	struct choice choice = { 0 };

	if (survey->durations.count <= budget)
		return choice;
	for (size_t kind = 0; kind < ARRAY_SIZE(choice.events); kind++)
		choice.events[kind] = survey->events[kind] <= budget / 16;
	array_for_each(pick, &survey->picks)
		array_push(&choice.picks, *pick);
	array_sort(&choice.picks, compare_ranks);
	choice.picks.count = min(choice.picks.count, budget / 8);
	budget -= choose_whole(&choice.picks, budget - budget / 4);
	array_sort(&choice.picks, compare_places);
	/* A kept call brings about one box of folded time. */
	choice.min_ns = choose_length(&survey->durations, budget / 2);
	return choice;
}
