#include "cli/toolchain/compiler.h"

#include <fnmatch.h>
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

void compiler_parse(struct compiler *compiler, int argc, char **argv)
{
	const char *const *words = (const char *const *)argv;
	size_t count = (size_t)argc, own = 1;

	*compiler = (struct compiler){ 0 };
	while (own < count && is_launcher(words[own - 1]) && words[own][0] != '-')
		own++;
	push_words(&compiler->words, words, own);
	push_words(&compiler->arguments, words + own, count - own);
	request_parse(&compiler->request, words + own, count - own);
}

/* Spares a run of the compiler where links lead to a name such as x86_64-linux-gnu-gcc-12. */
static bool identify_by_name(struct compiler *compiler)
{
	char *path = process_find(*array_last(&compiler->words));
	char *real = path ? realpath(path, NULL) : NULL;
	bool known = real && !fnmatch("*-linux-gnu-g[c+][c+]*", basename(real), 0);

	if (known) {
		compiler->target_name = xstrndup(basename(real), strcspn(basename(real), "-"));
		compiler->target = target_by_triple(compiler->target_name);
	}
	free(real);
	free(path);
	return known;
}

static char *ask(const struct compiler *compiler, const char *question)
{
	string_array command = { 0 };
	char *answer;

	push(&command, *array_last(&compiler->words), question);
	if (compiler->request.triple)
		push(&command, "-target", compiler->request.triple);
	answer = process_output(&command);
	array_free(&command);
	return answer;
}

static void identify_by_asking(struct compiler *compiler)
{
	char *version = ask(compiler, "--version");
	const char *line = version ? strstr(version, "\nTarget: ") : NULL;
	char *triple;

	compiler->is_clang = line;
	triple = line ? xstrdup(line + strlen("\nTarget: ")) : ask(compiler, "-dumpmachine");
	if (!triple || !strchr(triple, '-'))
		die("'%s' does not answer like gcc or clang\n"
		    "Name the compiler first, as in `latent cc gcc -O2 main.c`.",
		    *array_last(&compiler->words));
	triple[strcspn(triple, "\n")] = '\0';
	compiler->target_name = triple;
	compiler->target = strstr(triple, "-linux") ? target_by_triple(triple) : NULL;
	free(version);
}

void compiler_identify(struct compiler *compiler)
{
	if (!identify_by_name(compiler))
		identify_by_asking(compiler);
	if (compiler->request.narrow) {
		compiler->target = NULL;
		compiler->target_name = compiler->request.narrow;
	}
}

static _Noreturn void die_incomplete(const char *what)
{
	die("cannot find %s beside the latent command\n"
	    "Run latent from its build folder, or install it whole.",
	    what);
}

static void gcc_code_flags(const struct compiler *compiler, string_array *flags)
{
	const struct request *request = &compiler->request;
	const char *const *mark = compiler->target->mark_flags;
	char *tools = install_tool_dir();

	if (!tools)
		die_incomplete("libexec/latent/as");
	push(flags, xasprintf("-B%s/", tools));
	free(tools);
	if (!(request->inputs & ~(unsigned)(INPUT_ASSEMBLY | INPUT_ASSEMBLY_WITH_CPP)))
		return;
	/* A hook is an ordinary function, so callers may assume nothing about the callee. */
	push(flags, compiler->target->site_flag, "-fno-ipa-ra");
	/* Marks are calls, and must not be left where the stand-in will not remove them. */
	if (request->stage == STAGE_ASSEMBLY || request->profiles || request->large_model)
		return;
	while (mark && *mark)
		push(flags, *mark++);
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
	else if (request->inputs & (INPUT_SOURCE | INPUT_HEADER | INPUT_PREPROCESSED))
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
	if (compiler->target && request->stage != STAGE_PREPROCESS &&
	    request->inputs & (INPUT_SOURCE | INPUT_HEADER))
		push(flags, "-include", "latent/build.h");
}

/* It goes last, to override a project's own choice of thunks. */
static void promote_flag(const struct compiler *compiler, string_array *flags)
{
	const struct request *request = &compiler->request;

	if (!compiler->promote || request->stage == STAGE_PREPROCESS)
		return;
	if (!compiler->is_clang)
		push(flags, compiler->target->branches->gcc_flag);
	else if (request->inputs & (INPUT_SOURCE | INPUT_HEADER | INPUT_PREPROCESSED))
		push(flags, compiler->target->branches->clang_flag);
}

void compiler_command(const struct compiler *compiler, const string_array *extra,
                      string_array *command)
{
	size_t options = 0;

	while (options < compiler->arguments.count &&
	       strcmp(compiler->arguments.items[options], "--") != 0)
		options++;
	push_words(command, compiler->words.items, compiler->words.count);
	compiler_code_flags(compiler, command);
	push_words(command, compiler->arguments.items, options);
	promote_flag(compiler, command);
	compiler_header_flags(compiler, command);
	if (extra)
		push_words(command, extra->items, extra->count);
	push_words(command, compiler->arguments.items + options,
	           compiler->arguments.count - options);
}
