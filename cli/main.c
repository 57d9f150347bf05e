#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/out.h"
#include "cli/base/suggest.h"

/*
 * A file that took the number of a closed standard stream would get what is meant for that. These
 * stand-ins can be neither read nor written, and a program that is started finds them closed.
 */
static void hold_closed_streams(void)
{
	int fd;

	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static int run_option(const char *word)
{
	struct suggestion suggestion = { .typed = word };

	if (!strcmp(word, "--version") || !strcmp(word, "-V")) {
		puts("latent " LATENT_VERSION);
		return EXIT_SUCCESS;
	}
	if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
		help_overview();
		return EXIT_SUCCESS;
	}
	suggest(&suggestion, "--help");
	suggest(&suggestion, "--version");
	if (suggestion.best)
		die_usage("unknown option '%s'; did you mean '%s'?", word, suggestion.best);
	die_usage("'%s' is not a command; options go after the command", word);
}

int main(int argc, char **argv)
{
	const struct command *command;

	hold_closed_streams();
	if (argc < 2) {
		help_overview();
		return EXIT_USAGE;
	}
	if (argv[1][0] == '-')
		return stdout_finish(run_option(argv[1]));
	command = command_find(argv[1]);
	message_set_command(command->name);
	return stdout_finish(command->run(argc - 2, argv + 2));
}
