/* The upper bounds of a published histogram's buckets. One more bucket takes what is beyond. */
#ifndef CLI_VIEWS_METRICS_BOUNDS_H
#define CLI_VIEWS_METRICS_BOUNDS_H

#include "cli/base/options.h"

#define MOST_BOUNDS 64

struct bounds {
	size_t count;
	uint64_t ns[MOST_BOUNDS];
};

/* For a struct bounds: times in rising order, with commas between them. */
option_setter option_set_buckets;

void bounds_set_usual(struct bounds *bounds);

/* The number of the bucket for a call that took @ns. */
size_t bounds_place(const struct bounds *bounds, uint64_t ns);

#endif
