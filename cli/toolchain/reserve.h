/*
 * The space that a link sets aside, for tables that are known only after it.
 *
 * Sizes are rounded up, so that few kinds of support object serve all links.
 */
#ifndef CLI_TOOLCHAIN_RESERVE_H
#define CLI_TOOLCHAIN_RESERVE_H

#include <stdbool.h>
#include <stddef.h>

struct reserve {
	size_t holes;      /* spare entries in the table of sites */
	size_t untimed;    /* entries in the list of functions that need their return address */
	size_t stub_bytes; /* 0 in a shared library */
	size_t hook_codes; /* slots for the code of hooked sites */
	bool is_final;     /* the link cannot be run again */
};

/* The next number of the series 256, 384, 512, 768, 1024... */
static inline size_t reserve_round(size_t wanted)
{
	size_t size = 256;

	while (size < wanted)
		size += size & (size - 1) ? size / 3 : size / 2;
	return size;
}

#endif
