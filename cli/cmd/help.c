#include "cli/base/command.h"

extern const struct command cmd_help;

static int run(int argc, char **argv)
{
	argc = command_parse(&cmd_help, NULL, argc, argv);
	if (argc > 1)
		die_usage("help takes one command, but '%s' follows '%s'", argv[1], argv[0]);
	if (argc)
		help_command(command_find(argv[0]));
	else
		help_overview();
	return EXIT_SUCCESS;
}

const struct command cmd_help = {
	.name = "help",
	.section = COMMAND_OTHER,
	.summary = "describe a command",
	.usage = "[COMMAND]",
	.description = "Lists the commands, or describes one with its options and examples.",
	.examples =
		(const struct command_example[]){
			{ "latent help record", "the same as latent record --help" },
			{ 0 },
		},
	.run = run,
};
