/* The instructions of key sites and call trampolines on aarch64. */
#ifndef LATENT_ARCH_BRANCH_H
#define LATENT_ARCH_BRANCH_H

/* One NOP as long as a jump. */
#define LATENT_ARCH_NOP "nop\n"

/* A relocation that changes nothing. */
#define LATENT_ARCH_REFER(label) ".reloc ., R_AARCH64_NONE, " label "\n"

/* An operand that is the address of something in this module, and how to print number 0. */
#define LATENT_ARCH_SYMBOL "S"
#define LATENT_ARCH_SYMBOL_0 "%0"

/* bti c. A linker's veneer reaches a trampoline by an indirect branch, as does a pointer to it. */
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define LATENT_ARCH_LANDING_PAD "hint #34\n"
#else
#define LATENT_ARCH_LANDING_PAD ""
#endif

/* A jump to the next instruction. */
#define LATENT_ARCH_TRAMPOLINE_ALIGN ".balign 16\n"
#define LATENT_ARCH_JUMP_NEXT "b . + 4\n"

/*
 * Jumps to **@label and keeps every argument. A branch orders no load after it, so this acquires;
 * its partner is the store in call_retarget().
 */
#define LATENT_ARCH_JUMP_THROUGH(label)      \
	"adrp x16, " label "\n"              \
	"ldr x16, [x16, #:lo12:" label "]\n" \
	"ldar x16, [x16]\n"                  \
	"br x16\n"

#define LATENT_ARCH_RETURN_ZERO "mov x0, #0\nret\n"

#endif
