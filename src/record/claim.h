/* Taking blocks and thread slots from the arena. */
#ifndef RECORD_CLAIM_H
#define RECORD_CLAIM_H

#include "abi/session.h"

/* An empty block, or NULL if all are taken. */
struct session_block *claim_block(void);
void release_block(struct session_block *block);
uint32_t block_number(const struct session_block *block);

/* Whether claim_block() or claim_thread() has a chance. */
bool blocks_left(void);
bool threads_left(void);

/* A slot that describes the calling thread, or NULL if all are taken. */
struct session_thread *claim_thread(uint64_t generation);

/* How many blocks are in use before the first free one. */
uint32_t blocks_filled(void);
uint32_t threads_taken(void);

#endif
