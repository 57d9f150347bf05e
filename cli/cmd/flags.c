#include <stdio.h>

#include "cli/base/command.h"
#include "cli/toolchain/compiler.h"

extern const struct command cmd_flags;

static int run(int argc, char **argv)
{
	string_array flags = { 0 };
	struct compiler compiler;

	argc = command_parse(&cmd_flags, NULL, argc, argv);
	if (!argc)
		die_usage("name the compiler, as in `latent flags gcc`");
	compiler_parse(&compiler, argc, argv);
	compiler_identify(&compiler);
	if (!compiler.target)
		die("latent has no sites for %s", compiler.target_name);
	compiler.request.stage = STAGE_OBJECT;
	compiler.request.inputs = INPUT_SOURCE;
	compiler_code_flags(&compiler, &flags);
	compiler_header_flags(&compiler, &flags);
	for (size_t i = 0; i < flags.count; i++)
		printf("%s%c", flags.items[i], i + 1 < flags.count ? ' ' : '\n');
	array_free(&flags);
	return EXIT_SUCCESS;
}

const struct command cmd_flags = {
	.name = "flags",
	.section = COMMAND_BUILD,
	.summary = "print the compile flags that `latent cc` adds",
	.usage = "COMPILER [ARG...]",
	.description =
		"Prints the flags that give every function a site, for builds that want no "
		"wrapper. With LTO, pass them to the link too. Any ARG that changes the "
		"target or the kind of code, such as --target or -pg, is taken into account.",
	.examples =
		(const struct command_example[]){
			{ "gcc -O2 $(latent flags gcc) main.c -o prog", "build one program" },
			{ 0 },
		},
	.stop_at_operand = true,
	.run = run,
};
