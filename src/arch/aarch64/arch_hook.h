/* A hooked call on aarch64. hook/frame.h says what the members and the trampolines do. */
#ifndef ARCH_HOOK_H
#define ARCH_HOOK_H

#define FRAME_RETURN 8
#define FRAME_GUARD 16
#define FRAME_STATE 48 /* diverted, flags, form and vector_size, which one store sets */
#define FRAME_ERRNO 52
#define FRAME_SITE 56
#define FRAME_MARK 64
#define FRAME_ERRNO_PLACE 80
#define FRAME_REGISTERS 88
#define FRAME_CONTROL 224
#define FRAME_REPLACEMENT 240
#define FRAME_THUNK 256
#define FRAME_SIZE 352

/* Offsets in struct hook_machine. */
#define MACHINE_SELF 0
#define MACHINE_ERRNO 16
#define MACHINE_EXIT 24
#define MACHINE_FULL_EXIT 32
#define MACHINE_ENTRIES 40

#ifndef __ASSEMBLER__
#include <stdint.h>

#include "edge/edge.h"
#include "grace/thread.h"
#include "site/site.h"

#define ARCH_HOOK_ARGS 8
#define ARCH_HOOK_VECTORS 8
#define ARCH_HOOK_VECTOR_UNIT 16

/* The vector registers lie beneath it, v0 highest. */
struct latent_frame {
	uintptr_t frame_pointer, return_address; /* a frame record */
	struct grace_guard guard;
	uint8_t diverted, flags, form;
	uint8_t vector_size; /* in units of ARCH_HOOK_VECTOR_UNIT */
	int saved_errno;
	struct site *site;
	uintptr_t *mark;
	struct grace_guard **cleanups;
	int *errno_place;
	uintptr_t registers[17]; /* x0 to x8, x18, x9 to x15 */
	uint64_t fpsr, fpcr;
	uintptr_t replacement, routine, thunk;
	/* For an early return: the result registers still hold arguments. */
	uintptr_t results_used;
	uintptr_t results[2];
	uint64_t float_results[4][2];
	uintptr_t stack_arguments[];
};

void a64_originals_prepare(void);

/* A site may lie anywhere, and no thunk needs the edge's target, so that holds the site. */
static inline uint32_t arch_hook_tag(const struct site *site)
{
	(void)site;
	return 1;
}

static inline void arch_hook_bind(struct edge *edge, struct site *site)
{
	__atomic_store_n(&edge->target, (uintptr_t)site, __ATOMIC_RELAXED);
}

static inline struct site *arch_hook_site(const struct edge *edge, uint32_t tag)
{
	(void)tag;
	return (struct site *)__atomic_load_n(&edge->target, __ATOMIC_RELAXED);
}
#endif

#endif
