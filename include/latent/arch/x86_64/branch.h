/*
 * The instructions of key sites and call trampolines on x86-64. They are given as bytes, which
 * read the same in either assembler syntax and pass by the macros of `latent cc`.
 */
#ifndef LATENT_ARCH_BRANCH_H
#define LATENT_ARCH_BRANCH_H

/* One NOP as long as a jump. */
#define LATENT_ARCH_NOP ".byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n"

/* A relocation that changes nothing. */
#define LATENT_ARCH_REFER(label) ".reloc ., R_X86_64_NONE, " label "\n"

/* An operand that is the address of something in this module, and how to print number 0. */
#define LATENT_ARCH_SYMBOL "i"
#define LATENT_ARCH_SYMBOL_0 "%c0"

/* What comes first in a trampoline. Linux checks no indirect branch of a user program. */
#define LATENT_ARCH_LANDING_PAD ""

/* A jump to the next instruction, aligned so that one store retargets it. */
#define LATENT_ARCH_TRAMPOLINE_ALIGN ".balign 16\n"
#define LATENT_ARCH_JUMP_NEXT ".byte 0xe9, 0, 0, 0, 0\n"

/* Jumps to *%r11. No compiler says that it makes retpolines, so `latent cc` or the user does. */
/* clang-format off */
#ifdef LATENT_RETPOLINE
#define LATENT_ARCH_JUMP_R11                                          \
	".byte 0x4d, 0x8b, 0x1b\n"       /* mov (%r11), %r11 */       \
	".byte 0xe8, 7, 0, 0, 0\n"       /* call 2f */                \
	".byte 0xf3, 0x90\n"             /* 1: pause */               \
	".byte 0x0f, 0xae, 0xe8\n"       /* lfence */                 \
	".byte 0xeb, 0xf9\n"             /* jmp 1b */                 \
	".cfi_adjust_cfa_offset 8\n"                                  \
	".byte 0x4c, 0x89, 0x1c, 0x24\n" /* 2: mov %r11, (%rsp) */    \
	".byte 0xc3\n"                   /* ret */                    \
	".cfi_adjust_cfa_offset -8\n"
#else
#define LATENT_ARCH_JUMP_R11 ".byte 0x41, 0xff, 0x23\n" /* jmp *(%r11) */
#endif
/* clang-format on */

/* Jumps to **@label and keeps every argument. */
#define LATENT_ARCH_JUMP_THROUGH(label)                        \
	".byte 0x4c, 0x8b, 0x1d\n" /* mov label(%rip), %r11 */ \
	".long " label " - . - 4\n" LATENT_ARCH_JUMP_R11

#define LATENT_ARCH_RETURN_ZERO ".byte 0x31, 0xc0, 0xc3\n" /* xor %eax, %eax; ret */

#endif
