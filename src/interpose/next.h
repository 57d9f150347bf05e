/*
 * This folder stands in for the functions of libc by which a program could lose its recorder, or
 * be harmed by it. It is linked only into the copy of the library that `latent record` preloads.
 */
#ifndef INTERPOSE_NEXT_H
#define INTERPOSE_NEXT_H

#define INTERPOSE __attribute__((visibility("default")))

/* The definition of @name that this library's hides. Takes no lock and allocates nothing. */
#define NEXT(name)                                             \
	({                                                     \
		static void *_Atomic next_;                    \
		(__typeof__(&(name)))next_find(&next_, #name); \
	})

void *next_find(void *_Atomic *known, const char *name);

#endif
