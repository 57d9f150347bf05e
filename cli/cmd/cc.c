#include <string.h>

#include "cli/base/command.h"
#include "cli/toolchain/link.h"
#include "cli/toolchain/process.h"

extern const struct command cmd_cc;

/* How many NOPs -fpatchable-function-entry=N[,M] puts after a function's entry. */
static long room_of(const char *option)
{
	char *end;
	long total = strtol(strchr(option, '=') + 1, &end, 0);

	return *end == ',' ? total - strtol(end + 1, NULL, 0) : total;
}

static void check_room(const struct compiler *compiler)
{
	const char *own = compiler->request.own_room, *ours = compiler->target->site_flag;

	if (compiler_needs_own_prologues(compiler))
		print_warning(
			"clang's -fsplit-stack leaves no room for a site, so this code cannot "
			"be traced\nUse gcc, or add %s and link with ld.bfd.",
			ours);
	if (compiler->is_clang && compiler->request.xray &&
	    compiler->request.inputs & INPUT_COMPILED)
		print_warning(
			"clang allows no sites beside -fxray-instrument, so this code has none\n"
			"Take that option out to get them.");
	/* None at all is how a file opts out. */
	if (own && strcmp(strchr(own, '='), "=0") != 0 && room_of(own) < room_of(ours))
		print_warning("%s leaves no room for a site, so this code cannot be traced\n"
		              "Take that option out, or make it %s.",
		              own, ours);
}

/*
 * Like command_parse(). The compiler may be `latent cc` again, as when CC names it in a project
 * that calls latent_add_sites(). The options of both then count.
 */
static int parse_options(struct link_options *options, int argc, char **argv)
{
	int count = command_parse(&cmd_cc, options, argc, argv);
	int at = compiler_position(count, argv);

	if (at + 2 >= count || strcmp(basename(argv[at]), "latent") != 0 ||
	    strcmp(argv[at + 1], "cc") != 0)
		return count;
	count -= at + 2;
	memmove(argv + at, argv + at + 2, (size_t)(count + 1) * sizeof *argv);
	return at + parse_options(options, count, argv + at);
}

static int run(int argc, char **argv)
{
	struct link_options options = { 0 };
	string_array command = { 0 };
	struct compiler compiler;

	argc = parse_options(&options, argc, argv);
	if (!argc)
		die_usage("name the compiler, as in `latent cc gcc -O2 main.c`");
	compiler_parse(&compiler, argc, argv);
	if (compiler.request.stage == STAGE_QUERY) {
		push_words(&command, (const char *const *)argv, (size_t)argc);
		process_exec(&command);
	}
	compiler_identify(&compiler);
	compiler.promote = options.promote && compiler.target && compiler.target->branches;
	if (!compiler.target && compiler.request.stage > STAGE_PREPROCESS)
		print_warning("latent has no sites for %s, so this code cannot be traced",
		              compiler.target_name);
	if (compiler.target && compiler.request.stage > STAGE_PREPROCESS)
		check_room(&compiler);
	if (compiler.target && compiler.request.stage == STAGE_LINK)
		return link_module(&compiler, &options);
	compiler_command(&compiler, NULL, NULL, &command);
	process_exec(&command);
}

static const struct option_spec options[] = {
	{ 0, "promote", NULL,
	  "harden indirect branches with retpolines, and make the busy ones direct at run time",
	  OPTION_FLAG(struct link_options, promote) },
	{ 0, "link-runtime", NULL, "link liblatent even if the program does not use it",
	  OPTION_FLAG(struct link_options, link_runtime) },
	{ 0 },
};

const struct command cmd_cc = {
	.name = "cc",
	.section = COMMAND_BUILD,
	.summary = "compile or link with a site in every function",
	.usage = "[OPTION...] COMPILER ARG...",
	.description = "Runs gcc or clang so that every function starts with one NOP, which latent "
		       "can patch while the program runs. Use it to compile and to link.\n"
		       "It finds latent's headers, and links the runtime if the program uses it. A "
		       "program that only has sites depends on nothing new.",
	.groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
	.examples =
		(const struct command_example[]){
			{ "latent cc gcc -O2 main.c -o prog", "build one program" },
			{ "make CC='latent cc gcc' CXX='latent cc g++'", "build a project" },
			{ "latent cc --link-runtime gcc -static main.c",
	                  "build a static program that can be traced" },
			{ 0 },
		},
	.stop_at_operand = true,
	.run = run,
};
