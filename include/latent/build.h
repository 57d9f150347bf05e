/*
 * Included before each source file by `latent cc` and `latent flags`. It holds macros alone, so
 * precompiled headers stay usable. Programs have no reason to include it themselves.
 */
#ifndef LATENT_BUILD_H
#define LATENT_BUILD_H

#include <latent/note.h>

/* clang-format off */
/*
 * Assembly for the note of a table whose entries live and die with the code that they describe.
 *
 * __start_ and __stop_ symbols would keep every entry, and so every function, through
 * --gc-sections. Here the code refers to its entries, in sections named @name ".1", and the note
 * refers to two sections around them. Linkers place these three in the order of their first
 * appearance or of their names. The hole in the middle one fixes its place. The empty ones
 * outside the group do so in an object whose group is discarded but which comes first, as with LTO.
 */
#define LATENT_CODE_TABLE_ASM(type, name)                                         \
	".ifndef .L" name ".start\n"                                              \
	".pushsection " name ".0, \"a\", \"progbits\"\n"                          \
	".popsection\n"                                                           \
	".pushsection " name ".1, \"a\", \"progbits\"\n"                          \
	".popsection\n"                                                           \
	".pushsection " name ".2, \"a\", \"progbits\"\n"                          \
	".popsection\n"                                                           \
	".pushsection " name ".0, \"aG\", \"progbits\", " name ".group, comdat\n" \
	".balign 4\n"                                                             \
	".long 0\n"                                                               \
	".L" name ".start:\n"                                                     \
	".popsection\n"                                                           \
	".pushsection " name ".1, \"aG\", \"progbits\", " name ".group, comdat\n" \
	".balign 4\n"                                                             \
	".L" name ".hole: .long 0\n"                                              \
	".popsection\n"                                                           \
	".pushsection " name ".2, \"aG\", \"progbits\", " name ".group, comdat\n" \
	".balign 4\n"                                                             \
	".L" name ".stop: .long 0\n"                                              \
	".popsection\n"                                                           \
	".pushsection .note.latent, \"aGR\", \"note\", " name ".group, comdat\n"  \
	".balign 4\n"                                                             \
	".reloc ., BFD_RELOC_NONE, .L" name ".hole\n"                             \
	".long 7, 12, " LATENT_BUILD_STRING(type) "\n"                            \
	".asciz \"" LATENT_NOTE_OWNER "\"\n"                                      \
	".balign 4\n"                                                             \
	".long 1\n"                                                               \
	".long .L" name ".start - .\n"                                            \
	".long .L" name ".stop - .\n"                                             \
	".popsection\n"                                                           \
	".endif\n"
#define LATENT_BUILD_STRING(text) LATENT_BUILD_STRING_(text)
#define LATENT_BUILD_STRING_(text) #text

/*
 * Timing a call replaces its return address, so code that reads that address leaves a mark, and
 * is then only counted. The mark emits no instruction.
 */
#define LATENT_BUILD_MARK()                                                                 \
	__asm__ __volatile__(LATENT_CODE_TABLE_ASM(LATENT_NOTE_RETURN_MARKS, ".latent.marks") \
	        ".pushsection .latent.marks.1, \"a?\", \"progbits\", unique, %=\n"          \
	        ".balign 4\n"                                                               \
	        "8701: .long 8702f - .\n"                                                   \
	        ".popsection\n"                                                             \
	        "8702: .reloc ., BFD_RELOC_NONE, 8701b\n" : : )
/* clang-format on */

#if !defined(__ASSEMBLER__) && !defined(__builtin_return_address) && !defined(__CUDACC__)
#if defined(__cplusplus) && __cplusplus >= 201103L
/* Unlike a statement expression, a lambda may stand in a default argument. */
#define __builtin_return_address(level)                                               \
	(                                                                             \
		[]() __attribute__((__always_inline__, __no_instrument_function__)) { \
			LATENT_BUILD_MARK();                                          \
		}(),                                                                  \
		__builtin_return_address(level))
#elif !defined(__cplusplus)
#define __builtin_return_address(level)          \
	__extension__({                          \
		LATENT_BUILD_MARK();             \
		__builtin_return_address(level); \
	})
#endif
#endif

#endif
