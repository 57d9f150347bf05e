/*
 * What the other headers share: how a table makes itself known to the runtime.
 *
 * A table is a section whose name is a C identifier. LATENT_TABLE_ASM() gives the assembly for its
 * note (see note.h) and for a constructor that calls latent_module_init() before the module's own.
 * Emit it wherever an entry is emitted, at file scope or inside an asm statement. The assembler
 * keeps one copy for each file and the linker one for each module.
 */
#ifndef LATENT_MODULE_H
#define LATENT_MODULE_H

#include <latent/arch/untraced.h>
#include <latent/note.h>

/* clang-format off */
#ifdef __cplusplus
#define LATENT_API_BEGIN extern "C" { _Pragma("GCC visibility push(default)")
#define LATENT_API_END _Pragma("GCC visibility pop") }
#else
#define LATENT_API_BEGIN _Pragma("GCC visibility push(default)")
#define LATENT_API_END _Pragma("GCC visibility pop")
#endif

/* Ends a field that an initialiser may leave out, which C++ would warn about under -Wextra. */
#if defined(__cplusplus) && __cplusplus >= 201402L
#define LATENT_OPTIONAL = {}
#else
#define LATENT_OPTIONAL
#endif

/* Casts and the null pointer, in the forms that C++ does not warn about. */
#ifdef __cplusplus
#define LATENT_CAST(type, value) static_cast<type>(value)
#define LATENT_REINTERPRET(type, value) reinterpret_cast<type>(value)
#define LATENT_NULL nullptr
#else
#define LATENT_CAST(type, value) ((type)(value))
#define LATENT_REINTERPRET(type, value) ((type)(value))
#define LATENT_NULL 0
#endif

#define LATENT_INLINE inline __attribute__((always_inline, no_instrument_function))

#define LATENT_STRING(...) LATENT_STRING_(__VA_ARGS__)
#define LATENT_STRING_(...) #__VA_ARGS__

/*
 * @section and @flags ("a" or "aw") are strings. The table gets a hole of @hole zero bytes, which
 * readers skip, so that it exists even if the linker discards every entry.
 *
 * The three sections form one group. The linker never collects a constructor, and it keeps a group
 * whole, so the note survives --gc-sections.
 */
#define LATENT_TABLE_ASM(type, version, section, flags, hole)                                   \
	LATENT_TABLE_ASM_(type, version, section, "\"" flags "?\", \"progbits\"", hole)

/* For entries that are tied to their code by "ao?". mold would set a plain hole apart from them. */
#define LATENT_LINKED_TABLE_ASM(type, version, section, hole)                                   \
	LATENT_TABLE_ASM_(type, version, section,                                               \
	                  "\"ao?\", \"progbits\", .L" section ".note", hole)

#define LATENT_TABLE_ASM_(type, version, section, attributes, hole)                             \
	".ifndef .L" section ".note\n"                                                          \
	".pushsection .note.latent, \"aG\", \"note\", " section ".group, comdat\n"              \
	".balign 4\n"                                                                           \
	".L" section ".note:\n"                                                                 \
	".long 7, 12, " LATENT_STRING(type) "\n"                                                \
	".asciz \"" LATENT_NOTE_OWNER "\"\n"                                                    \
	".balign 4\n"                                                                           \
	".long " LATENT_STRING(version) "\n"                                                    \
	".long __start_" section " - .\n"                                                       \
	".long __stop_" section " - .\n"                                                        \
	".hidden __start_" section "\n"                                                         \
	".hidden __stop_" section "\n"                                                          \
	".pushsection " section ", " attributes "\n"                                            \
	".balign 4\n"                                                                           \
	".zero " LATENT_STRING(hole) "\n"                                                       \
	".popsection\n"                                                                         \
	".popsection\n"                                                                         \
	".pushsection .init_array.00001, \"awG\", \"init_array\", " section ".group, comdat\n"  \
	".balign " LATENT_STRING(__SIZEOF_POINTER__) "\n"                                       \
	".dc.a latent_module_init\n"                                                            \
	".popsection\n"                                                                         \
	".endif\n"

/*
 * For an entry that is written in C. Nothing refers to it, so the linker is told to keep it. gcc's
 * `retain` needs binutils 2.36, but gcc puts a file's entries in one section, which a note can keep.
 */
#if defined(__clang__) && __has_attribute(retain)
#define LATENT_TABLE_ENTRY(name) __attribute__((section(name), used, retain, aligned(8)))
#define LATENT_TABLE_KEEP_ASM(section) ""
#else
#define LATENT_TABLE_ENTRY(name) __attribute__((section(name), used, aligned(8)))
#define LATENT_TABLE_KEEP_ASM(section)                                                          \
	".ifndef .L" section ".kept\n"                                                          \
	".pushsection " section ", \"aw\", \"progbits\"\n"                                      \
	".L" section ".kept:\n"                                                                 \
	".section .note.latent, \"a\", \"note\"\n"                                              \
	".balign 4\n"                                                                           \
	".long 7, 4, " LATENT_STRING(LATENT_NOTE_KEEP) "\n"                                     \
	".asciz \"" LATENT_NOTE_OWNER "\"\n"                                                    \
	".balign 4\n"                                                                           \
	".long .L" section ".kept - .\n"                                                        \
	".popsection\n"                                                                         \
	".endif\n"
#endif
/* clang-format on */

LATENT_API_BEGIN

/* Starts the runtime and has it look at the modules just loaded. For constructors only. */
void latent_module_init(void);

LATENT_API_END

#endif
