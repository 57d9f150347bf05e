#include "cli/session/recover.h"

#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "trace/read/trace.h"

extern const struct command cmd_recover;

struct recover_settings {
	const char *output;
};

static const struct option_spec options[] = {
	{ 'o', "output", "FILE", "where to write (default: trace.latent)",
	  OPTION_STRING(struct recover_settings, output) },
	{ 0 },
};

static int run(int argc, char **argv)
{
	struct recover_settings settings = { TRACE_DEFAULT_PATH };

	if (command_parse(&cmd_recover, &settings, argc, argv) != 1)
		die_usage("recover takes one core dump, as in: latent recover core");
	if (!strcmp(settings.output, "-") && isatty(STDOUT_FILENO))
		die_usage("a trace is binary and would garble the terminal; give -o a file");
	return recover_core(argv[0], settings.output) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command cmd_recover = {
	.name = "recover",
	.section = COMMAND_RECORD,
	.summary = "make a trace from a core dump",
	.usage = "[OPTION...] CORE",
	.description =
		"Makes a trace of each thread's last calls from the core dump of a program that was recording itself "
		"with latent_record_start(). The calls that were running are unfinished.\n"
		"Names come from the program's files, which are matched by build id. "
		"They are looked for where they were, beside CORE and in this folder.",
	.groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
	.examples =
		(const struct command_example[]){
			{ "latent recover core", "write trace.latent" },
			{ "latent recover -o crash.latent /var/crash/core.1234",
	                  "choose the file" },
			{ 0 },
		},
	.run = run,
};
