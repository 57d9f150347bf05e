/*
 * Folding short calls in the thread that made them.
 *
 * Calls are recorded as always. When the block is full, the thread goes over it: each short call
 * that lies whole in it is counted in a group (abi/fold.h), and what is left moves to the front.
 *
 *	before	main(  f( g() g() )  f( g() )  f( g() g(
 *	after	main(  {f: 2, g under it: 3}   f( {g: 1} g(
 *
 * So a call that is open has a group of its own. If it proves short, a later pass merges that into
 * its caller's; if long, the counts are exactly its own. Anything unusual stays for the nester.
 */
#ifndef RECORD_FOLD_H
#define RECORD_FOLD_H

#include "abi/session.h"

/* With the ring locked. Returns whether the thread should go on in @block, which then has room. */
bool fold_block(struct session_block *block);

/*
 * Around a call at @sp that the ring must hold whole: threads fold more as it fills the ring. Most
 * such calls end in the block where they began. So the outermost is only noted, in
 * ring.protected_sp, and assembly can do that too.
 */
void fold_protect(uintptr_t sp);
void fold_unprotect(uintptr_t sp);

/* Before room is made in the ring. It lowers ring.protected_sp by one, to show that it has acted.
 */
void fold_begin_protection(void);

/* How many blocks the protected call has used so far, or 0 if none is open. */
uint32_t fold_protected_blocks(void);

#endif
