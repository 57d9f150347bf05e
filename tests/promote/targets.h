/* 64 functions; number N returns its argument plus N. */
#ifndef TESTS_PROMOTE_TARGETS_H
#define TESTS_PROMOTE_TARGETS_H

#include "check.h"

#define EIGHT(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7)
/* clang-format off */
#define ALL_TARGETS(m) \
	EIGHT(m, 0) EIGHT(m, 01) EIGHT(m, 02) EIGHT(m, 03) EIGHT(m, 04) EIGHT(m, 05) EIGHT(m, 06) EIGHT(m, 07)
#define DEFINE_TARGET(n) KEEP long add_##n(long x) { return x + (n); }
#define LIST_TARGET(n) add_##n,
/* clang-format on */

typedef long target_fn(long);

ALL_TARGETS(DEFINE_TARGET)
static target_fn *volatile targets[] = { ALL_TARGETS(LIST_TARGET) };

#endif
