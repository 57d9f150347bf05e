/* What a seccomp filter would answer, worked out as the kernel does. Needs no libc. */
#ifndef COMMON_SECCOMP_H
#define COMMON_SECCOMP_H

#include <linux/filter.h>
#include <stddef.h>
#include <stdint.h>

/* From mildest to worst: of several filters, the worst answer counts. */
enum seccomp_verdict {
	SECCOMP_ALLOWS,
	SECCOMP_REFUSES, /* the call returns an error */
	SECCOMP_HARMS, /* it kills, raises SIGSYS or asks another process, or the filter is invalid
	                */
};

/* The answer of the @length instructions at @filter to a system call of this CPU. */
enum seccomp_verdict seccomp_judge(const struct sock_filter *filter, size_t length, int number,
                                   const uint64_t arguments[6]);

#endif
