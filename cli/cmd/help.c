#include "cli/views/manual/manual.h"

extern const struct command cmd_help;

struct help_settings {
	bool man;
};

static int run(int argc, char **argv)
{
	struct help_settings settings = { 0 };

	argc = command_parse(&cmd_help, &settings, argc, argv);
	if (argc > 1)
		die_usage("help takes one command, but '%s' follows '%s'", argv[1], argv[0]);
	if (argc)
		(settings.man ? manual_command : help_command)(command_find(argv[0]));
	else
		(settings.man ? manual_overview : help_overview)();
	return EXIT_SUCCESS;
}

static const struct option_spec options[] = {
	{ 0, "man", NULL, "print the source of a manual page",
	  OPTION_FLAG(struct help_settings, man) },
	{ 0 },
};

const struct command cmd_help = {
	.name = "help",
	.section = COMMAND_OTHER,
	.summary = "describe a command",
	.usage = "[--man] [COMMAND]",
	.description = "Lists the commands, or describes one with its options and examples.",
	.groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
	.examples =
		(const struct command_example[]){
			{ "latent help record", "the same as latent record --help" },
			{ "latent help --man record | man -l -", "read it as a manual page" },
			{ 0 },
		},
	.run = run,
};
