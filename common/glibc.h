/* Which of glibc's files a name stands for. */
#ifndef COMMON_GLIBC_H
#define COMMON_GLIBC_H

#include "common/glob.h"

/*
 * Whether @name, without its folder, is glibc's @part, such as "libc" or "libdl". The loader knows
 * libc.so.6; before glibc 2.34 that is a link, and the kernel knows libc-2.28.so.
 */
static inline bool is_glibc_part(const char *name, const char *part)
{
	if (!starts_with(name, part))
		return false;
	name += length_of(part);
	return starts_with(name, ".so") || starts_with(name, "-2.");
}

#endif
