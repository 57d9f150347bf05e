/* The table of alternatives, for each CPU that has one. Include <latent/alternative.h>. */
#ifndef LATENT_ARCH_ALTERNATIVE_TABLE_H
#define LATENT_ARCH_ALTERNATIVE_TABLE_H

/*
 * The site runs from 7710 to 7712, and its default code to 7711. An entry holds its replacement,
 * from @n0 to @n1. It is in the section group of its function ("?"), so the two are kept or
 * dropped together, and the site refers to it for the sake of --gc-sections.
 */
/* clang-format off */
#define LATENT_ALTERNATIVE_DEFAULT_(code)                                                 \
	LATENT_TABLE_ASM(LATENT_NOTE_ALTERNATIVES, 1, "latent_alternatives", "a", 4)      \
	LATENT_ARCH_REFER("7720f")                                                        \
	"7710:\n\t" code "\n7711:\n"

/* To the assembler, true is -1. */
#define LATENT_ALTERNATIVE_PAD_(n)                                                        \
	n "2:\n"                                                                          \
	LATENT_ARCH_PAD("-((" n "1f - " n "0f) - (" n "2b - 7710b) > 0) * "               \
		"((" n "1f - " n "0f) - (" n "2b - 7710b))")

#define LATENT_ALTERNATIVE_ENTRY_(n, code, feature)                                       \
	".pushsection latent_alternatives, \"a?\", \"progbits\"\n"                        \
	".balign 4\n"                                                                     \
	".long 7710b - .\n"                                                               \
	".long " LATENT_STRING(feature) "\n"                                              \
	".long 7712b - 7710b, 7711b - 7710b, " n "1f - " n "0f\n"                         \
	n "0:\n\t" code "\n" n "1:\n"                                                     \
	".popsection\n"

#define LATENT_ALTERNATIVE(fallback, code, feature)                                       \
	LATENT_ALTERNATIVE_DEFAULT_(fallback)                                             \
	LATENT_ALTERNATIVE_PAD_("772")                                                    \
	"7712:\n"                                                                         \
	LATENT_ALTERNATIVE_ENTRY_("772", code, feature)

#define LATENT_ALTERNATIVE_2(fallback, code, feature, best_code, best_feature)            \
	LATENT_ALTERNATIVE_DEFAULT_(fallback)                                             \
	LATENT_ALTERNATIVE_PAD_("772")                                                    \
	LATENT_ALTERNATIVE_PAD_("773")                                                    \
	"7712:\n"                                                                         \
	LATENT_ALTERNATIVE_ENTRY_("772", code, feature)                                   \
	LATENT_ALTERNATIVE_ENTRY_("773", best_code, best_feature)
/* clang-format on */

#endif
