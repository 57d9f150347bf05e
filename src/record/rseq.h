/* Restartable sequences, as glibc has registered them. */
#ifndef RECORD_RSEQ_H
#define RECORD_RSEQ_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Where, from the thread pointer, assembly announces a sequence. It does so before it knows whether
 * the thread has them, so without them this is a word that nobody reads.
 */
extern ptrdiff_t rseq_cs_offset;

void rseq_prepare(void);

/* Whether the kernel restarts this thread's sequences. */
bool rseq_works(void);

#endif
