/*
 * Entry sites on aarch64. x86_64/arch_site.h describes the names that both have.
 *
 *		.balign	8
 *		.quad	site		the literal; written before the site is first turned on
 *	function:
 *		bti	c		if the function has one
 *		mov	x17, x30
 *		nop			the site; while it is on, bl trampoline
 *	body:
 *
 * A site without the mov has no literal either, and jumps to a stub of its own.
 *
 * A site's routine starts with x16 pointing at the struct site and the return address in x17. x30
 * and the flags are free. Every other register is as the caller left it and must be kept, since
 * preserve_most and the vector conventions count on them. There is no red zone.
 *
 * The body has no landing pad, so only a ret may enter it. That ret pairs with the site's bl.
 */
#ifndef ARCH_SITE_H
#define ARCH_SITE_H

#define ARCH_SITE_SIZE 4
#define ARCH_SITE_MAX 4

#ifdef __ASSEMBLER__
#include "site/site.h"

/* clang-format off */

/* Every file that includes this one has landing pads, and needs no executable stack. */
	.pushsection .note.gnu.property, "a", %note
	.balign	8
	.long	4, 16, 5
	.asciz	"GNU"
	.long	0xc0000000, 4, 3, 0
	.popsection
	.pushsection .note.GNU-stack, "", %progbits
	.popsection

.macro BEGIN name
	.text
	.globl	\name
	.hidden	\name
	.type	\name, %function
	.p2align 4
\name:
	.cfi_startproc
	hint	#38			/* bti jc */
.endm

/* Begins a site's routine. */
.macro BEGIN_ROUTINE name
	.text
	.globl	\name
	.hidden	\name
	.type	\name, %function
	.p2align 6
\name:
	.cfi_startproc
	.cfi_register x30, x17
	hint	#38			/* bti jc */
.endm

.macro END name
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro ADDRESS register, symbol
	adrp	\register, \symbol
	add	\register, \register, :lo12:\symbol
.endm

.macro LOAD register, symbol
	adrp	\register, \symbol
	ldr	\register, [\register, :lo12:\symbol]
.endm

/* Ends a routine by going on to the body. */
.macro SITE_RESUME
	ldr	x16, [x16, #SITE_BODY]
	mov	x30, x17
	ret	x16
.endm

/* clang-format on */
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct site;

enum arch_site_form {
	SITE_FORM_UNKNOWN,
	SITE_FORM_NOP,
	SITE_FORM_SPLIT, /* never, nor the next: a site is one instruction */
	SITE_FORM_JOINED,
};

enum arch_site_form arch_site_form(const uint8_t *code);
const uint8_t *arch_site_bytes(enum arch_site_form form);
uintptr_t arch_site_in_room(uintptr_t room, uintptr_t next_function);

#define A64_KEEP_LINK 0xaa1e03f1U /* mov x17, x30 */
#define A64_LOAD_OPS 0xc8dffe1eU  /* ldar x30, [x16]: pairs with set_ops() */

/* Where the literal of the site at @address lies, if it has one. */
static inline uintptr_t a64_site_literal(uintptr_t address)
{
	return ((address + ARCH_SITE_SIZE) & ~(uintptr_t)7) - 16;
}

/* Each of these encodes a piece of code, of at most A64_STUB_SIZE bytes, into @code. */
#define A64_STUB_SIZE 32

/* Serves every site that has a literal. */
void a64_site_trampoline(uint8_t *code);
/* Serves @site, which has none. */
void a64_site_stub(uint8_t *code, const struct site *site);

/*
 * A veneer takes the place of one site's literal, at @address, and leads to a far trampoline at the
 * start of any A64_VENEER_PAGE within 4 GB. That serves the sites around, and the @host too.
 */
#define A64_VENEER_SIZE 8
#define A64_VENEER_PAGE 4096
void a64_site_veneer(uint8_t *code, uintptr_t address, uintptr_t trampoline);
void a64_site_far_trampoline(uint8_t *code, const struct site *host);
#endif

#endif
