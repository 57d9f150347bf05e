/* A probe point in SystemTap's format, which gdb, perf and bpftrace read. */
#ifndef LATENT_ARCH_USDT_H
#define LATENT_ARCH_USDT_H

#if defined(__x86_64__) || defined(__aarch64__)
/* @format is like " -8@%0 8@%1": a size, negative if signed, and a place for each operand. */
/* clang-format off */
#define LATENT_USDT(provider, name, format, ...)                                             \
	__asm__ __volatile__(                                                                \
		".Llatent_usdt%=: nop\n"                                                     \
		".pushsection .note.stapsdt, \"?\", \"note\"\n"                              \
		".balign 4\n"                                                                \
		".long 8, .Llatent_usdt_end%= - .Llatent_usdt_start%=, 3\n"                  \
		".asciz \"stapsdt\"\n"                                                       \
		".Llatent_usdt_start%=:\n"                                                   \
		".dc.a .Llatent_usdt%=, _.stapsdt.base, 0\n"                                 \
		".asciz \"" provider "\", \"" name "\", \"" format "\"\n"                    \
		".Llatent_usdt_end%=:\n"                                                     \
		".balign 4\n"                                                                \
		".popsection\n"                                                              \
		".ifndef _.stapsdt.base\n"                                                   \
		".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n"  \
		".weak _.stapsdt.base\n"                                                     \
		".hidden _.stapsdt.base\n"                                                   \
		"_.stapsdt.base: .space 1\n"                                                 \
		".size _.stapsdt.base, 1\n"                                                  \
		".popsection\n"                                                              \
		".endif\n"                                                                   \
		LATENT_USDT_KEEP_BASE                                                        \
		: : __VA_ARGS__)
/* clang-format on */

/* Readers ignore every probe if --gc-sections takes the base away. */
#define LATENT_USDT_KEEP_BASE ".reloc ., BFD_RELOC_NONE, _.stapsdt.base\n"
#else
#define LATENT_USDT(provider, name, format, ...) ((void)0)
#endif

#endif
