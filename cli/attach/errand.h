/*
 * A short-lived process that does the ptrace work. A thread whose tracer dies at the wrong moment
 * may see EINTR, so the tracer is not the command, which people interrupt and kill: it has a
 * process group of its own, ignores signals, and always finishes what it has begun.
 */
#ifndef CLI_ATTACH_ERRAND_H
#define CLI_ATTACH_ERRAND_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns @work(@data), run in such a process, or -ECHILD if that was killed. The two share
 * memory from errand_memory(). @meanwhile, unless NULL, is called until the end.
 */
int errand_run(int (*work)(void *data), void (*meanwhile)(void *data), void *data);

/* Zeroed, and paid for only as it is used. */
void *errand_memory(size_t size);
void errand_memory_free(void *memory, size_t size);

/* In the errand: whether the command has died, so that nothing new should be begun. */
bool errand_is_orphan(void);

#endif
