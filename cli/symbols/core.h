/* A core dump, from the kernel or from gdb: the memory and the threads of a process. Untrusted. */
#ifndef CLI_SYMBOLS_CORE_H
#define CLI_SYMBOLS_CORE_H

#include <stdbool.h>
#include <stdint.h>

#include "heap/memory.h"

struct core_segment {
	uint64_t address, size, offset;
};

struct core {
	int fd;
	ARRAY(struct core_segment) segments;
	ARRAY(uint32_t) tids; /* the first is the thread that got the signal */
	int signal;           /* or 0 */
	char command[81];
	bool cut; /* the file ends before all that it should hold */
};

/* False after a message. It is to be closed either way. */
bool core_open(struct core *core, const char *path);
void core_close(struct core *core);

/* Returns how many of the bytes the dump has, or -1 if they are cut off. It skips the others. */
int64_t core_read_sparse(const struct core *core, uint64_t address, void *to, size_t size);

static inline bool core_read(const struct core *core, const void *address, void *to, size_t size)
{
	return core_read_sparse(core, (uintptr_t)address, to, size) == (int64_t)size;
}

#endif
