/* Recording entries and exits: every case that the assembly routines leave undone. */
#ifndef RECORD_CALL_H
#define RECORD_CALL_H

/* An edge's tag is its id. Assembly leaves to C those that are not positive as 32-bit numbers. */
#define TAG_SLOW 0x80000000
#define TAG_WATCHED 0x40000000
#define TAG_RESULT 0x20000000

#ifndef __ASSEMBLER__
#include <stdint.h>

#include "edge/edge.h"
#include "site/site.h"

struct arch_registers;

extern const struct edge_client record_client;

/* Records an entry. Returns a thunk or the body to go on to. @sp is the site's stack pointer. */
uintptr_t record_enter(struct site *site, uintptr_t *return_address, uintptr_t sp,
                       const struct arch_registers *registers);

void record_leave(struct edge *edge, uintptr_t sp, const struct arch_registers *registers);

/* Edge code has written the event of a watched call, but could not do the rest. */
void record_hot_entry(const struct site *site, uintptr_t sp);
void record_hot_exit(uintptr_t sp, uint64_t end);
#endif

#endif
