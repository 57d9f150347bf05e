/* A hooked call on x86-64. hook/frame.h says what the members and the trampolines do. */
#ifndef ARCH_HOOK_H
#define ARCH_HOOK_H

#define FRAME_GUARD 0
#define FRAME_STATE 32 /* diverted, flags and form, which one store sets */
#define FRAME_ERRNO 36
#define FRAME_SITE 40
#define FRAME_REGISTERS 48
#define FRAME_VECTORS 112
#define FRAME_SIZE 328 /* up to the return address */

/* The top of the frame lies in the red zone once the frame is gone. */
#define HOOK_REPLACEMENT (-32)
#define HOOK_ROUTINE (-24)
#define HOOK_THUNK (-16)

/* What a blank in the pattern of a site's own code gets, in 32 bits. */
#define HOOK_BLANK_NONE 0
#define HOOK_BLANK_THREAD 1 /* these three from the thread pointer */
#define HOOK_BLANK_CLEANUPS 2
#define HOOK_BLANK_ERRNO 3
#define HOOK_BLANK_CHAIN 4 /* these two from the end of the instruction */
#define HOOK_BLANK_BODY 5
#define HOOK_BLANK_SITE 6 /* 64 bits */

#ifndef __ASSEMBLER__
#include <stdint.h>

#include "edge/edge.h"
#include "grace/thread.h"
#include "site/site.h"

#define ARCH_HOOK_LANDING_PAD 4 /* the most that can precede a site in its function */

#define ARCH_HOOK_ARGS 6
#define ARCH_HOOK_VECTORS 8

enum {
	FRAME_RDX = 2,
	FRAME_RAX = ARCH_HOOK_ARGS
};

struct latent_frame {
	struct grace_guard guard;
	uint8_t diverted, flags, form;
	int saved_errno;
	struct site *site;
	uintptr_t registers[8]; /* %rdi, %rsi, %rdx, %rcx, %r8, %r9, %rax, %r10 */
	uint64_t vectors[ARCH_HOOK_VECTORS][2];
	/* For an early return: the result registers still hold arguments. */
	uintptr_t results[2];
	uint64_t float_results[2][2];
	uintptr_t results_used;
	uintptr_t replacement, routine, thunk;
	uintptr_t r11;
	uintptr_t return_address;
	uintptr_t stack_arguments[];
};

/* The tag counts words from the body to the site. */
static inline uint32_t arch_hook_tag(const struct site *site)
{
	intptr_t words = (intptr_t)((uintptr_t)site >> 3) - (intptr_t)(site->body >> 3);

	return words == (int32_t)words ? (uint32_t)words : 0;
}

static inline void arch_hook_bind(struct edge *edge, struct site *site)
{
	(void)edge, (void)site;
}

static inline struct site *arch_hook_site(const struct edge *edge, uint32_t tag)
{
	return (struct site *)(((edge->body >> 3) + (uintptr_t)(int32_t)tag) << 3);
}
#endif

#endif
