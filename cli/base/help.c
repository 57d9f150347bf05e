/* The help texts, made from the commands' own descriptions. */
#include <stdio.h>
#include <string.h>

#include "cli/base/command.h"

#define WIDTH 80
#define HELP_COLUMN 30

/* Prints @text from @column on, in lines that begin at @indent. */
static void wrap(const char *text, int column, int indent)
{
	while (*text) {
		int length = (int)strcspn(text, " \n");

		if (column > indent && column + 1 + length > WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s", column > indent ? 1 : indent - column, "");
		column += printf("%.*s", length, text);
		text += length;
		if (*text == '\n') {
			fputs("\n\n", stdout);
			column = 0;
		}
		text += strspn(text, " \n");
	}
	putchar('\n');
}

static void print_option(const struct option_spec *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
	char *choices = option_choices_text(option);
	char *text = xasprintf(*choices ? "%s: %s" : "%s%s", option->help, choices);

	column += printf("--%s", option->name);
	if (option->value)
		column += printf(" %s", option->value);
	if (column > HELP_COLUMN - 2) {
		putchar('\n');
		column = 0;
	}
	wrap(text, column, HELP_COLUMN);
	free(text);
	free(choices);
}

static void print_usage(const struct command *command)
{
	const char *label = "usage:";

	for (const char *form = command->usage; *form; label = "   or:") {
		int length = (int)strcspn(form, "\n");

		printf("%s latent %s %.*s\n", label, command->name, length, form);
		form += length + (form[length] == '\n');
	}
}

void help_command(const struct command *command)
{
	print_usage(command);
	putchar('\n');
	wrap(command->description, 0, 0);
	for_each_option_group(group, command->groups) {
		if (group->title)
			printf("\n%s:\n", group->title);
		for_each_option(option, group)
			print_option(option);
	}
	puts("\nExamples:");
	for (const struct command_example *example = command->examples; example->line; example++) {
		printf("  %s\n", example->line);
		wrap(example->meaning, 0, 6);
	}
}

const char *const command_section_titles[COMMAND_SECTIONS] = {
	[COMMAND_BUILD] = "Build and inspect",
	[COMMAND_RECORD] = "Trace",
	[COMMAND_READ] = "Read a trace",
	[COMMAND_OTHER] = "Other",
};

void help_overview(void)
{
	puts("usage: latent COMMAND [OPTION...] [ARG...]\n\n"
	     "Run-time code patching and function tracing for user programs.");
	for (size_t section = 0; section < COMMAND_SECTIONS; section++) {
		printf("\n%s:\n", command_section_titles[section]);
		for_each_command(command)
			if ((*command)->section == section)
				wrap((*command)->summary, printf("  %s", (*command)->name), 14);
	}
	puts("\nExamples:\n"
	     "  latent cc gcc -O2 prog.c -o prog\n"
	     "  latent record -- ./prog\n"
	     "  latent report\n\n"
	     "'latent COMMAND --help' describes a command; 'latent --version' prints the version.");
}
