/*
 * The clock of a program that records itself. Its rate is kept in the catalog, where a core dump
 * has it too, and is measured again whenever the recording has doubled in age.
 */
#ifndef RECORD_OWN_CLOCK_H
#define RECORD_OWN_CLOCK_H

#include "abi/catalog.h"
#include "trace/nest/nest.h"

/* Also describes the machine in @run. */
enum session_clock own_clock_choose(struct catalog_run *run);

void own_clock_start(const struct session_map *map);

/* The clock as it is now, which is its base. */
struct nest_clock own_clock_measure(void);

/* Measures if that is due. Safe at any instruction. */
void own_clock_refine(void);

#endif
