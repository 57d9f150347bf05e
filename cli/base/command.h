/*
 * Commands describe themselves. The build finds each cli/cmd/NAME.c, which defines
 * `const struct command cmd_NAME`; help, manual pages and completion are made from that.
 */
#ifndef CLI_BASE_COMMAND_H
#define CLI_BASE_COMMAND_H

#include "cli/base/options.h"

/* Where `latent --help` lists a command. */
enum command_section {
	COMMAND_BUILD,
	COMMAND_RECORD,
	COMMAND_READ,
	COMMAND_OTHER,
	COMMAND_SECTIONS,
};

struct command_example {
	const char *line;
	const char *meaning;
};

struct command {
	const char *name;
	enum command_section section;
	const char *summary;     /* one short line, in lower case and without a full stop */
	const char *usage;       /* what follows the name; a line for each form */
	const char *description; /* wrapped when shown; a newline starts a paragraph */
	const struct option_group *groups;      /* ends with { 0 }; may be NULL */
	const struct command_example *examples; /* ends with { 0 } */
	bool stop_at_operand; /* the first operand begins another program's command line */
	/* Gets the words after the command's name and returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* All commands, by name, ending with NULL. */
extern const struct command *const commands[];
extern const char *const command_section_titles[COMMAND_SECTIONS];

#define for_each_command(command) \
	for (const struct command *const *(command) = commands; *(command); (command)++)

/*
 * Fills @settings, which holds the defaults, from the options in @argv. Returns the number of
 * operands, which are then argv[0], argv[1] and so on up to a NULL. Exits after --help or a
 * mistake.
 */
int command_parse(const struct command *command, void *settings, int argc, char **argv);

/* Exits with a usage error, and a suggestion, if there is no such command. */
const struct command *command_find(const char *name);

void help_overview(void);
void help_command(const struct command *command);

#endif
