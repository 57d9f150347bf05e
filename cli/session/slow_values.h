/* The values of the call that a snapshot was taken for, read back from its file. */
#ifndef CLI_SESSION_SLOW_VALUES_H
#define CLI_SESSION_SLOW_VALUES_H

#include <stdint.h>

/* Of the call of @symbol that ran between these times, as "a=1, b=2"; or NULL. Allocated. */
char *slow_call_values(const char *path, const char *symbol, uint64_t start_ns, uint64_t end_ns);

#endif
