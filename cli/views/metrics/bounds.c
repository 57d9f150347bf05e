#include "cli/views/metrics/bounds.h"

#include <string.h>

#include "cli/base/units.h"

#define DECADE(ns) UINT64_C(ns), 2 * UINT64_C(ns), 3 * UINT64_C(ns), 5 * UINT64_C(ns)

static const uint64_t usual[] = {
	DECADE(100),      DECADE(1000),      DECADE(10000),      DECADE(100000),    DECADE(1000000),
	DECADE(10000000), DECADE(100000000), DECADE(1000000000), 10 * NSEC_PER_SEC,
};

const char *option_set_buckets(const struct option_spec *option, void *field, const char *text)
{
	struct bounds *bounds = field;
	char *copy = xstrdup(text), *rest;
	bool good = true;

	(void)option;
	bounds->count = 0;
	for (char *word = strtok_r(copy, ", ", &rest); word && good;
	     word = strtok_r(NULL, ", ", &rest)) {
		uint64_t before = bounds->count ? bounds->ns[bounds->count - 1] : 0, ns = 0;

		/* Prometheus's users would mean seconds by a bare number. */
		good = word[strspn(word, "0123456789.")] && parse_time(word, &ns) && ns > before &&
		       ns < UINT64_MAX && bounds->count < MOST_BOUNDS;
		if (good)
			bounds->ns[bounds->count++] = ns;
	}
	free(copy);
	return good && bounds->count ? NULL
	                             : "at most 64 rising times with units, such as 1ms,5ms,1s";
}

void bounds_set_usual(struct bounds *bounds)
{
	bounds->count = ARRAY_SIZE(usual);
	memcpy(bounds->ns, usual, sizeof(usual));
}

size_t bounds_place(const struct bounds *bounds, uint64_t ns)
{
	size_t place = 0;

	while (place < bounds->count && ns > bounds->ns[place])
		place++;
	return place;
}
