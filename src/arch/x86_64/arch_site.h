/*
 * Entry sites on x86-64.
 *
 * A site's routine starts with %r11 pointing at the struct site, the program's %r11 at
 * SAVED_R11(%rsp), the return address at (%rsp), and every other register as the caller left it.
 * The flags and the rest of the red zone are free. The stack may be misaligned.
 */
#ifndef ARCH_SITE_H
#define ARCH_SITE_H

#define SAVED_R11 (-8)

#define ARCH_SITE_SIZE 5
#define ARCH_SITE_MAX 6 /* of any source */
#define ARCH_STUB_SIZE 16

#ifdef __ASSEMBLER__
/* clang-format off */
.macro BEGIN name
	.text
	.globl	\name
	.hidden	\name
	.type	\name, @function
	.p2align 6
\name:
	.cfi_startproc
.endm

.macro END name
	.cfi_endproc
	.size	\name, . - \name
.endm

/* Moves the stack pointer and leaves the flags. */
.macro PASS bytes
	lea	\bytes(%rsp), %rsp
	.cfi_adjust_cfa_offset -(\bytes)
.endm
/* clang-format on */
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct site;

/* What a site holds while it is off. */
enum arch_site_form {
	SITE_FORM_UNKNOWN,
	SITE_FORM_NOP,
	SITE_FORM_CLANG_NOP,
	SITE_FORM_SPLIT, /* several instructions, so a thread can stop inside */
	/*
	 * A split site on its way to being patched. It is one instruction, but any mix of the two
	 * is harmless from any byte on, so a thread that is inside already goes on safely.
	 */
	SITE_FORM_JOINED,
};

struct x86_site {
	uint8_t opcode;
	uint32_t rest;
} __attribute__((packed, may_alias));

extern const struct x86_site x86_site_forms[] __attribute__((visibility("hidden")));

static inline enum arch_site_form arch_site_form(const uint8_t *code)
{
	const struct x86_site *found = (const struct x86_site *)code;

	for (unsigned form = SITE_FORM_NOP; form <= SITE_FORM_JOINED; form++)
		if (found->rest == x86_site_forms[form].rest &&
		    found->opcode == x86_site_forms[form].opcode)
			return (enum arch_site_form)form;
	return SITE_FORM_UNKNOWN;
}

static inline const uint8_t *arch_site_bytes(enum arch_site_form form)
{
	return &x86_site_forms[form].opcode;
}

/*
 * The site in the @room that a plain build lists, or 0. -fpatchable-function-entry=5,2 starts the
 * NOPs before the function, and a jump would cut that in two.
 */
static inline uintptr_t arch_site_in_room(uintptr_t room, uintptr_t next_function)
{
	return next_function - room < ARCH_SITE_SIZE ? 0 : room;
}

/* Encodes, into @code, the stub that will lie at @address. @site is within a branch's reach. */
void arch_site_stub(uint8_t *code, uintptr_t address, struct site *site);
#endif

#endif
