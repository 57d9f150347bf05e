/* The user's compiler, and the flags that make it leave sites. */
#ifndef CLI_TOOLCHAIN_COMPILER_H
#define CLI_TOOLCHAIN_COMPILER_H

#include "cli/toolchain/request.h"
#include "cli/toolchain/target.h"

struct compiler {
	string_array words; /* the compiler, after any launcher such as ccache */
	string_array arguments;
	struct request request;
	const char *version;
	bool is_clang;
	bool can_mark;               /* see struct target */
	bool promote;                /* indirect branches go through latent's thunks */
	const struct target *target; /* NULL if latent has no sites there */
	const char *target_name;     /* for messages */
};

/* The number of launchers before the compiler. */
int compiler_position(int argc, char **argv);
/* Takes `[LAUNCHER...] COMPILER ARG...` apart, without running anything. */
void compiler_parse(struct compiler *compiler, int argc, char **argv);
/* Finds out what the compiler is. Ends latent with a message if it is neither gcc nor clang. */
void compiler_identify(struct compiler *compiler);
/*
 * Linkers other than ld.bfd rewrite the first instruction of a function with a split stack, and
 * clang would put its site there. Such code goes without, unless it is linked by ld.bfd at once.
 */
bool compiler_needs_own_prologues(const struct compiler *compiler);

/* Flags for code generation, which go first so that the user's own can override them. */
void compiler_code_flags(const struct compiler *compiler, string_array *flags);
/* Flags for the preprocessor, which go last so that the user's own come first in each search. */
void compiler_header_flags(const struct compiler *compiler, string_array *flags);

/* The user's command with both kinds of flags, between @first and @last, which may be NULL. */
void compiler_command(const struct compiler *compiler, const string_array *first,
                      const string_array *last, string_array *command);

#endif
