/* Small compiler helpers for the library and the command alike. */
#ifndef COMMON_MACROS_H
#define COMMON_MACROS_H

#include <stddef.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define min(a, b)                                  \
	({                                         \
		__auto_type min_a_ = (a);          \
		__auto_type min_b_ = (b);          \
		min_a_ < min_b_ ? min_a_ : min_b_; \
	})
#define max(a, b)                                  \
	({                                         \
		__auto_type max_a_ = (a);          \
		__auto_type max_b_ = (b);          \
		max_a_ > max_b_ ? max_a_ : max_b_; \
	})

/* @to is a power of two. */
#define align_down(x, to) ((x) & ~((__typeof__(x))(to)-1))
#define align_up(x, to) align_down((x) + ((__typeof__(x))(to)-1), to)

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#endif
