/* The table of entry sites, as it is written for the assembler. */
#ifndef CLI_TOOLCHAIN_ENTRIES_H
#define CLI_TOOLCHAIN_ENTRIES_H

#include <latent/module.h>

#define ENTRIES_NAME ".latent.entries"
#define ENTRIES_SECTION ENTRIES_NAME ".1"

/* gcc calls this from each function that is to have a site, until the stand-in for `as` has run. */
#define MARK_SYMBOL "__latent_mark"

/* clang-format off */
#define ENTRIES_GROUP ", " ENTRIES_NAME ".group, comdat\n"

/*
 * The note of the table, once for each module.
 *
 * __start_ and __stop_ symbols would keep every entry, and so every function, through
 * --gc-sections. Here the code refers to its entries, in ENTRIES_SECTION, and the note refers to
 * two sections around them. Linkers place these three in the order of their first appearance or of
 * their names. The hole in the middle one fixes its place. The empty ones outside the group do so
 * in an object whose group is discarded but which comes first, as with LTO.
 *
 * Linkers never collect a list of constructors, so an empty one keeps the group. The section flag
 * "R" would too, but only since binutils 2.36.
 */
#define ENTRIES_ASM                                                       \
	".pushsection " ENTRIES_NAME ".0, \"a\", %progbits\n"             \
	".section " ENTRIES_NAME ".1, \"a\", %progbits\n"                 \
	".section " ENTRIES_NAME ".2, \"a\", %progbits\n"                 \
	".section " ENTRIES_NAME ".0, \"aG\", %progbits" ENTRIES_GROUP    \
	".balign 4\n"                                                     \
	".long 0\n"                                                       \
	".Llatent_entries:\n"                                             \
	".section " ENTRIES_NAME ".1, \"aG\", %progbits" ENTRIES_GROUP    \
	".balign 4\n"                                                     \
	".Llatent_hole: .long 0\n"                                        \
	".section " ENTRIES_NAME ".2, \"aG\", %progbits" ENTRIES_GROUP    \
	".balign 4\n"                                                     \
	".Llatent_entries_end: .long 0\n"                                 \
	".section .init_array, \"awG\", %init_array" ENTRIES_GROUP        \
	".section .note.latent, \"aG\", %note" ENTRIES_GROUP              \
	".balign 4\n"                                                     \
	".reloc ., BFD_RELOC_NONE, .Llatent_hole\n"                       \
	".long 7, 12, " LATENT_STRING(LATENT_NOTE_ENTRIES) "\n"           \
	".asciz \"" LATENT_NOTE_OWNER "\"\n"                              \
	".balign 4\n"                                                     \
	".long 1, .Llatent_entries - ., .Llatent_entries_end - .\n"       \
	".popsection\n"
/* clang-format on */

#endif
