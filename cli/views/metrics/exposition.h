/* Counters as text in Prometheus's exposition format. */
#ifndef CLI_VIEWS_METRICS_EXPOSITION_H
#define CLI_VIEWS_METRICS_EXPOSITION_H

#include "cli/views/metrics/counters.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct exposition {
	uint64_t most_rows; /* those with the most time are shown */
	bool up;            /* a program is being watched */
	size_t unpatched;   /* functions */
};

/* Allocated. */
char *exposition_text(const struct exposition *exposition, const struct counters *counters);

#endif
