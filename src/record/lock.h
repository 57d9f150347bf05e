/*
 * Recording who waits for the program's locks, and who holds them.
 *
 * A thread lists the locks that it holds. A hold gets an event if it is contended or long, and is
 * folded otherwise. The lock's own words tell whether it is contended, so threads share nothing
 * here.
 */
#ifndef RECORD_LOCK_H
#define RECORD_LOCK_H

#include "abi/lock.h"
#include "record/call.h"

extern const struct edge_client lock_client;

/* record_exit() under another address, since assembly knows the recorder's edges by that. */
void record_lock_exit(void);

/* As record_enter() and record_leave(). */
uintptr_t lock_enter(uint32_t epoch, enum lock_operation operation, const struct site *site,
                     uintptr_t return_address, uintptr_t sp,
                     const struct arch_registers *registers);
void lock_leave(uintptr_t sp, const struct arch_registers *registers);

#endif
