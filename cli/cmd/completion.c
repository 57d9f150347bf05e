#include <string.h>

#include "cli/views/manual/manual.h"

extern const struct command cmd_completion;

static int run(int argc, char **argv)
{
	if (command_parse(&cmd_completion, NULL, argc, argv) != 1)
		die_usage("name one shell: bash or zsh");
	if (!strcmp(argv[0], "bash"))
		completion_bash();
	else if (!strcmp(argv[0], "zsh"))
		completion_zsh();
	else
		die_usage("there is no completion for '%s'; name bash or zsh", argv[0]);
	return EXIT_SUCCESS;
}

const struct command cmd_completion = {
	.name = "completion",
	.section = COMMAND_OTHER,
	.summary = "print a completion script for a shell",
	.usage = "bash|zsh",
	.description =
		"Prints a script that completes latent's commands, options and their values. "
		"Installing latent puts both scripts where the shells look for them.",
	.examples =
		(const struct command_example[]){
			{ "source <(latent completion bash)", "turn it on in this shell" },
			{ 0 },
		},
	.run = run,
};
