/*
 * Waiting for the threads that are still writing to a recording that has stopped.
 *
 * A thread may be held up at any instruction, with a block, a slot or an edge's id in hand. If the
 * program restarts its own recording meanwhile, those are another's when it goes on. So C code
 * opens a section, then asks whether a recording is on, and only then reads anything of it.
 * Assembly asks inside its restartable sequence.
 *
 * An attach cannot wait, since it borrows a thread. It relies on the epoch that ring_write() takes.
 */
#ifndef RECORD_WRITERS_H
#define RECORD_WRITERS_H

#include <latent/grace.h>
#include <stdatomic.h>
#include <stddef.h>

/* Set once the program has recorded itself. Until then a section costs a load. */
extern atomic_bool writers_are_marked;

static inline void writers_enter(struct latent_grace_section *section)
{
	section->mark = NULL;
	if (writers_are_marked)
		latent_grace_enter(section, &writers_are_marked);
}

static inline void writers_leave(struct latent_grace_section *section)
{
	if (section->mark)
		latent_grace_leave(section);
}

/* Lasts until the enclosing block ends. Safe at any instruction. */
#define WRITER_SECTION()                                                              \
	struct latent_grace_section section_ __attribute__((cleanup(writers_leave))); \
	writers_enter(&section_)

/* Before each recording of the program's own, without the patching lock. As grace_wait(). */
int writers_wait(void);

#endif
