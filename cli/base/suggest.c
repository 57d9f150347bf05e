#include "cli/base/suggest.h"

#include <ctype.h>
#include <string.h>

#include "common/macros.h"

#define LONGEST 64

static int fold(char c)
{
	return tolower((unsigned char)c);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j) {
				best = min(cost[i - 1][j], cost[i][j - 1]) + 1;
				best = min(best,
				           cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = min(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggest(struct suggestion *suggestion, const char *candidate)
{
	size_t typed = strlen(suggestion->typed), length = strlen(candidate), distance;

	if (typed > LONGEST || length > LONGEST)
		return;
	distance = edit_distance(suggestion->typed, typed, candidate, length);
	if (typed >= 3 && !strncmp(suggestion->typed, candidate, typed))
		distance = 1;
	if (distance > min((typed + 1) / 3, (size_t)3))
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = (unsigned int)distance;
	}
}
