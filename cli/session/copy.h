/* The command's copies of an arena. Each owns all that its threads point to. */
#ifndef CLI_SESSION_COPY_H
#define CLI_SESSION_COPY_H

#include "trace/pipeline/pipeline.h"

/* Zeroed memory for an arena, which costs nothing until it is used. */
void *arena_blank(const struct session_config *config);

/* Adds a @thread of the arena @map to @copy, which has room for it. */
void arena_copy_add(struct arena_copy *copy, struct source_thread thread,
                    const struct session_map *map);

struct arena_copy arena_copy_clone(const struct arena_copy *copy);
void arena_copy_free(struct arena_copy *copy);

#endif
