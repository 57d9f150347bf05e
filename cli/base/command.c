#include "cli/base/command.h"

#include <string.h>

#include "cli/base/out.h"
#include "cli/base/suggest.h"

#define COMMAND(name) extern const struct command cmd_##name;
#include "commands.inc"
#undef COMMAND

const struct command *const commands[] = {
#define COMMAND(name) &cmd_##name,
#include "commands.inc"
	NULL,
};

const struct command *command_find(const char *name)
{
	struct suggestion suggestion = { .typed = name };

	for_each_command(command) {
		if (!strcmp((*command)->name, name))
			return *command;
		suggest(&suggestion, (*command)->name);
	}
	if (suggestion.best)
		die_usage("unknown command '%s'; did you mean '%s'?", name, suggestion.best);
	die_usage("unknown command '%s'", name);
}

int command_parse(const struct command *command, void *settings, int argc, char **argv)
{
	struct option_parser parser = {
		.groups = command->groups,
		.settings = settings,
		.stop_at_operand = command->stop_at_operand,
	};
	int operands = options_parse(&parser, argc, argv);

	if (operands < 0)
		die_usage("%s", parser.error);
	if (parser.help) {
		help_command(command);
		exit(stdout_finish(EXIT_SUCCESS));
	}
	return operands;
}
