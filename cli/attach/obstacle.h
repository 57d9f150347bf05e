/* Why a process cannot be attached to. */
#ifndef CLI_ATTACH_OBSTACLE_H
#define CLI_ATTACH_OBSTACLE_H

#include <stdbool.h>

/* For a thread to which access has been refused: prints the cause and what to do. */
void obstacle_explain(int tid);

/* For a process that may be accessed: what else stands in the way, allocated, or NULL. */
char *obstacle_find(int pid);

#endif
