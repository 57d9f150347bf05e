/* An empty function to measure, and loops that call one. */
#ifndef BENCH_LOOP_H
#define BENCH_LOOP_H

#include <stdio.h>

#include "timing.h"

__attribute__((weak, aligned(64))) void relevant(void)
{
}

/* The best of several short runs, which leaves out those that were interrupted. */
#define DEFINE_TIMER(name, function)                                         \
	__attribute__((noinline, aligned(64))) static double name(int calls) \
	{                                                                    \
		double best = 1e9;                                           \
		for (int run = 0; run < 9; run++) {                          \
			double start = now_ns(), time;                       \
			for (int i = 0; i < calls; i++)                      \
				function();                                  \
			time = (now_ns() - start) / calls;                   \
			best = time < best ? time : best;                    \
		}                                                            \
		return best;                                                 \
	}

DEFINE_TIMER(nanoseconds_per_call, relevant)

#endif
