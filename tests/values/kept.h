#ifndef KEPT_H
#define KEPT_H

/* A function that is called as it is written. */
#ifdef __clang__
#define KEPT __attribute__((noinline, weak, minsize))
#else
#define KEPT __attribute__((noipa))
#endif

static volatile double sink;

#define USE(number) (sink = (double)(number))

#endif
