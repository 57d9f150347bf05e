/* What fib.c and steps.c agree on. */
#ifndef BENCH_FIB_H
#define BENCH_FIB_H

#define SHORT_STRETCHES 3

#endif
