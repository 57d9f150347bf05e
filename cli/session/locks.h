/* --locks: the functions that take and release locks, and names for locks and their callers. */
#ifndef CLI_SESSION_LOCKS_H
#define CLI_SESSION_LOCKS_H

#include "abi/lock.h"
#include "heap/map.h"
#include "heap/memory.h"
#include "trace/pipeline/catalog.h"

/* A hold that lasts this long is not folded, even if nobody waits. */
#define LONG_HOLD_NS 100000
#define TALLY_SPAN_NS 10000000

enum lock_operation lock_operation_of(const char *symbol);

/* The positions and holders that have been named. They own their strings. */
struct places {
	struct trace_map numbers; /* from 1 */
	ARRAY(struct catalog_place) named;
	struct trace_map threads; /* an id plus 1, by the process and the thread's own id */
};

/* As the catalog's place() and thread(). They need the planner's lock. */
struct catalog_place places_find(struct places *places, const struct catalog *catalog,
                                 uint64_t position, bool is_code);
uint32_t places_find_thread(struct places *places, uint32_t pid, uint32_t own_tid);
void places_free(struct places *places);

#endif
