/*
 * A compiler may call these wherever a structure is copied or cleared. libc's use the vector
 * registers, which hold a traced function's arguments, and the program may have replaced them.
 * These are hidden, so only the library finds them.
 */
#include "base/string.h"

#define HIDDEN __attribute__((visibility("hidden")))

HIDDEN void *memset(void *to, int byte, size_t size)
{
	bytes_fill(to, (unsigned char)byte, size);
	return to;
}

HIDDEN void *memcpy(void *to, const void *from, size_t size)
{
	bytes_copy(to, from, size);
	return to;
}
