/* Assertions for test programs, in C and C++. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <stdio.h>
#include <unistd.h>

/* A fuzzer saves its input only if it sees the program die. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define CHECK_FAIL() __builtin_abort()
#else
#define CHECK_FAIL() _exit(1)
#endif

#define CHECK(condition)                                                                        \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
			CHECK_FAIL();                                                           \
		}                                                                               \
	} while (0)

#define CHECK_EQ(got, want)                                                                       \
	do {                                                                                      \
		long long got_ = (long long)(got), want_ = (long long)(want);                     \
		if (got_ != want_) {                                                              \
			fprintf(stderr, "%s:%d: %s is %lld, expected %lld\n", __FILE__, __LINE__, \
			        #got, got_, want_);                                               \
			CHECK_FAIL();                                                             \
		}                                                                                 \
	} while (0)

#define SKIP(reason)                                      \
	do {                                              \
		fprintf(stderr, "skipped: %s\n", reason); \
		_exit(77);                                \
	} while (0)

/* A function that stays a function: not inlined, cloned, merged or seen through. */
#ifdef __clang__
#define KEEP __attribute__((noinline, noduplicate, weak, used))
#else
#define KEEP __attribute__((noipa))
#endif

#define BARRIER() __asm__ volatile("" ::: "memory")

#endif
