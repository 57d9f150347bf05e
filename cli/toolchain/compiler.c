#include "cli/toolchain/compiler.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/toolchain/install.h"
#include "cli/toolchain/process.h"

static bool is_launcher(const char *word)
{
	static const char *const launchers[] = { "ccache", "sccache", "distcc", "icecc",
		                                 "buildcache" };

	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++)
		if (!strcmp(basename(word), launchers[i]))
			return true;
	return false;
}

int compiler_position(int argc, char **argv)
{
	int at = 0;

	while (at + 1 < argc && is_launcher(argv[at]) && argv[at + 1][0] != '-')
		at++;
	return at;
}

void compiler_parse(struct compiler *compiler, int argc, char **argv)
{
	const char *const *words = (const char *const *)argv;
	size_t count = (size_t)argc, own = (size_t)compiler_position(argc, argv) + 1;

	*compiler = (struct compiler){ 0 };
	push_words(&compiler->words, words, own);
	push_words(&compiler->arguments, words + own, count - own);
	request_parse(&compiler->request, words + own, count - own);
}

/* The first versions that have -fpatchable-function-entry, and -mfentry-name. */
#define GCC_WITH_SITES 8
#define CLANG_WITH_SITES 10
#define GCC_WITH_MARKS 9

/* What follows @label in @text, up to the end of its line; allocated, or NULL. */
static char *value_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? xstrndup(found + strlen(label), strcspn(found + strlen(label), "\n")) : NULL;
}

/* A compiler that goes by another name is taken to be recent. */
static long major_version(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtol(found + strlen(label), NULL, 10) : LONG_MAX;
}

/* Not x86_64-linux-gnux32 or aarch64-linux-gnu_ilp32, whose files are 32-bit. */
static bool is_wide_linux(const char *triple)
{
	const char *system = strstr(triple, "-linux");

	return system && !strstr(system, "x32") && !strstr(system, "ilp32");
}

/* @text is what `COMPILER -v` says. */
static void read_description(struct compiler *compiler, const char *text)
{
	char *triple = value_after(text, "Target: ");
	long version;

	if (!triple)
		die("'%s' does not answer like gcc or clang\n"
		    "Name the compiler first, as in `latent cc gcc -O2 main.c`.",
		    *array_last(&compiler->words));
	compiler->is_clang = strstr(text, "\nInstalledDir:");
	compiler->version = value_after(text, " version ") ?: xstrdup("");
	compiler->target_name = triple;
	compiler->target = is_wide_linux(triple) ? target_by_triple(triple) : NULL;
	version = major_version(text, compiler->is_clang ? "clang version " : "gcc version ");
	compiler->can_mark = version >= GCC_WITH_MARKS;
	if (version < (compiler->is_clang ? CLANG_WITH_SITES : GCC_WITH_SITES)) {
		compiler->target = NULL;
		compiler->target_name =
			compiler->is_clang ? "clang before version 10" : "gcc before version 8";
	}
}

void compiler_identify(struct compiler *compiler)
{
	struct transcript said = { 0 };
	string_array command = { 0 };

	push(&command, *array_last(&compiler->words), "-v");
	if (compiler->request.triple)
		push(&command, "-target", compiler->request.triple);
	process_ask(&command, &said);
	read_description(compiler, said.err);
	transcript_free(&said);
	array_free(&command);
	if (compiler->request.narrow) {
		compiler->target = NULL;
		compiler->target_name = compiler->request.narrow;
	}
}

bool compiler_needs_own_prologues(const struct compiler *compiler)
{
	const struct request *request = &compiler->request;

	return compiler->is_clang && request->split_stack && !request->own_room &&
	       request->inputs & INPUT_COMPILED &&
	       (request->stage != STAGE_LINK || request->rewrites_prologues);
}

static _Noreturn void die_incomplete(const char *what)
{
	die("cannot find %s beside the latent command\n"
	    "Run latent from its build folder, or install it whole.",
	    what);
}

/* It does not if it was configured --with-as, or if a wrapper names another folder first. */
static bool runs_stand_in(const struct compiler *compiler, const char *tools)
{
	struct transcript said = { 0 };
	string_array command = { 0 };
	bool runs;

	push(&command, *array_last(&compiler->words), "-B", tools, "-print-prog-name=as");
	runs = !process_ask(&command, &said) && transcript_mentions(&said, tools);
	transcript_free(&said);
	array_free(&command);
	return runs;
}

/* Marks are calls, and must not be left where the stand-in will not remove them. */
static bool wants_marks(const struct compiler *compiler, const char *tools)
{
	const struct request *request = &compiler->request;

	if (!compiler->target->mark_flags || !compiler->can_mark ||
	    request->stage == STAGE_ASSEMBLY || request->profiles || request->large_model)
		return false;
	/* What -S wrote has none, and the stand-in would take that for a wish to have no sites. */
	return !(request->inputs & INPUT_ANY_ASSEMBLY) && runs_stand_in(compiler, tools);
}

static void gcc_code_flags(const struct compiler *compiler, string_array *flags)
{
	const char *const *mark = compiler->target->mark_flags;
	char *tools = install_tool_dir();

	if (!tools)
		die_incomplete("libexec/latent/as");
	push(flags, xasprintf("-B%s/", tools));
	if (compiler->request.inputs & ~(unsigned)INPUT_ANY_ASSEMBLY) {
		/* A hook is an ordinary function, so callers may assume nothing about the callee.
		 */
		push(flags, compiler->target->site_flag, "-fno-ipa-ra");
		for (bool marks = wants_marks(compiler, tools); marks && *mark; mark++)
			push(flags, *mark);
	}
	free(tools);
}

static void clang_code_flags(const struct compiler *compiler, string_array *flags)
{
	const char *const *flag = compiler->target->prefix_flags;

	if (!flag || compiler->request.uses_prefix)
		push(flags, compiler->target->site_flag);
	else
		while (*flag)
			push(flags, *flag++);
}

void compiler_code_flags(const struct compiler *compiler, string_array *flags)
{
	const struct request *request = &compiler->request;

	if (!compiler->target || request->stage == STAGE_PREPROCESS)
		return;
	if (!compiler->is_clang)
		gcc_code_flags(compiler, flags);
	else if (request->inputs & INPUT_COMPILED && !request->xray &&
	         !compiler_needs_own_prologues(compiler))
		clang_code_flags(compiler, flags);
}

void compiler_header_flags(const struct compiler *compiler, string_array *flags)
{
	const struct request *request = &compiler->request;
	char *folder, *other;

	if (!(request->inputs & (INPUT_SOURCE | INPUT_HEADER | INPUT_ASSEMBLY_WITH_CPP)))
		return;
	folder = install_include_dir();
	if (!folder)
		die_incomplete("include/latent");
	/* A folder such as /usr/include must keep its place in the search. */
	other = xasprintf("%s/../bin", folder);
	push(flags, access(other, F_OK) ? "-isystem" : "-idirafter", folder);
	free(other);
	if (compiler->promote || request->retpolines)
		push(flags, "-DLATENT_RETPOLINE");
}

/* It goes last, to override a project's own choice of thunks. */
static void promote_flag(const struct compiler *compiler, string_array *flags)
{
	const struct request *request = &compiler->request;

	if (!compiler->promote || request->stage == STAGE_PREPROCESS)
		return;
	if (!compiler->is_clang)
		push(flags, compiler->target->branches->gcc_flag);
	else if (request->inputs & INPUT_COMPILED)
		push(flags, compiler->target->branches->clang_flag);
}

/* The messages of a link are held back, so the compiler cannot see where they will go. */
static void colour_flag(const struct compiler *compiler, string_array *flags)
{
	const struct request *request = &compiler->request;

	if (compiler->target && request->stage == STAGE_LINK && request->inputs & INPUT_COMPILED &&
	    isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0 &&
	    !getenv("NO_COLOR"))
		push(flags, "-fdiagnostics-color=always");
}

void compiler_command(const struct compiler *compiler, const string_array *first,
                      const string_array *last, string_array *command)
{
	size_t options = 0;

	while (options < compiler->arguments.count &&
	       strcmp(compiler->arguments.items[options], "--") != 0)
		options++;
	push_words(command, compiler->words.items, compiler->words.count);
	colour_flag(compiler, command);
	compiler_code_flags(compiler, command);
	if (first)
		push_words(command, first->items, first->count);
	push_words(command, compiler->arguments.items, options);
	promote_flag(compiler, command);
	compiler_header_flags(compiler, command);
	if (last)
		push_words(command, last->items, last->count);
	push_words(command, compiler->arguments.items + options,
	           compiler->arguments.count - options);
}
