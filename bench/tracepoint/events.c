/* Fires a tracepoint with two integers EVENTS times and prints the nanoseconds that each took. */
#include <stdio.h>
#include <stdlib.h>

#include "../timing.h"

#ifdef LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "provider.h"
#define ENABLED() lttng_ust_tracepoint_enabled(bench, pair)
#define TRACE(first, second) lttng_ust_tracepoint(bench, pair, first, second)
#else
#include <latent/tracepoint.h>
LATENT_DEFINE_TRACEPOINT(bench, pair, (long, first), (long, second));
#define ENABLED() latent_tracepoint_enabled(bench, pair)
#define TRACE(first, second) latent_trace(bench, pair, first, second)
#endif

int main(int argc, char **argv)
{
	long events = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	double start = now_ns();

	if (!ENABLED()) {
		fputs("the tracepoint is not being recorded\n", stderr);
		return 1;
	}
	for (long i = 0; i < events; i++)
		TRACE(i, 3 * i);
	printf("%f\n", (now_ns() - start) / (double)events);
	return 0;
}
