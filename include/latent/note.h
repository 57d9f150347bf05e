/*
 * How a module tells the runtime and the tools where its tables are.
 *
 * Each table has one ELF note, owned by "latent", in a PT_NOTE segment. Notes survive strip, need
 * no relocation and are found from the program headers alone. This layout is ABI: a change to a
 * table's entries takes a new version, and the old versions stay readable.
 */
#ifndef LATENT_NOTE_H
#define LATENT_NOTE_H

#define LATENT_NOTE_OWNER "latent"

/* Note types. */
#define LATENT_NOTE_RUNTIME 1      /* the control block of a copy of liblatent */
#define LATENT_NOTE_ENTRIES 2      /* function entry sites */
#define LATENT_NOTE_STUB_SPACE 3   /* zero pages with unwind information, for the sites' stubs */
#define LATENT_NOTE_RETURN_MARKS 4 /* no longer written or read */
#define LATENT_NOTE_BRANCHES 5     /* direct branches to thunks and trampolines */
#define LATENT_NOTE_KEYS 6
#define LATENT_NOTE_KEY_SITES 7
#define LATENT_NOTE_CALLS 8
#define LATENT_NOTE_TRACEPOINTS 9
#define LATENT_NOTE_ALTERNATIVES 10
#define LATENT_NOTE_SMP_LOCKS 11
#define LATENT_NOTE_THUNKS 12 /* retpoline thunks, and room for the stubs of promoted branches */
#define LATENT_NOTE_TRAMPOLINES 13 /* of static calls */
#define LATENT_NOTE_UNTIMED 14     /* sites that need their return address; version 0: not known */
#define LATENT_NOTE_HOOK_SPACE 15  /* zero pages with unwind information, for hooked sites */
#define LATENT_NOTE_TYPES 16       /* types below this are kept for each loaded module */
#define LATENT_NOTE_KEEP 255       /* names no table: it only keeps entries from --gc-sections */

#ifndef __ASSEMBLER__
/* A note's descriptor. Each offset counts from its own address. */
struct latent_note {
	__UINT32_TYPE__ version;
	__INT32_TYPE__ start;
	__INT32_TYPE__ stop;
};
#endif

#endif
