/* The pages of section 1, in the language of man(7). */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/views/manual/manual.h"

static void put_char(char c)
{
	static const char *const escapes[128] = {
		['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
		['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
	};

	if (isascii(c) && escapes[(unsigned char)c])
		fputs(escapes[(unsigned char)c], stdout);
	else
		putchar(c);
}

static void put_literal(const char *text, size_t length)
{
	if (*text == '.')
		fputs("\\&", stdout);
	for (size_t i = 0; i < length; i++)
		put_char(text[i]);
}

/* A newline starts a paragraph, and words between backquotes are bold. */
static void put_prose(const char *text)
{
	bool bold = false;

	fputs("\\&", stdout);
	for (; *text; text++) {
		if (*text == '\n') {
			fputs("\n.PP\n\\&", stdout);
		} else if (*text == '`') {
			bold = !bold;
			fputs(bold ? "\\fB" : "\\fR", stdout);
		} else {
			put_char(*text);
		}
	}
}

static void put_head(const char *name, const char *summary)
{
	fputs(".TH ", stdout);
	for (const char *c = name; *c; c++)
		put_char((char)toupper(*c));
	puts(" 1 \"\" \"latent " LATENT_VERSION "\" \"latent manual\"\n.nh\n.ad l\n.SH NAME");
	put_literal(name, strlen(name));
	fputs(" \\- ", stdout);
	for (; *summary; summary++)
		if (*summary != '`')
			put_char(*summary);
	puts("\n.SH SYNOPSIS");
}

static void put_usage(const struct command *command)
{
	for (const char *form = command->usage; *form;) {
		size_t length = strcspn(form, "\n");

		printf(".SY \"latent %s\"\n", command->name);
		put_literal(form, length);
		puts("\n.YS");
		form += length + (form[length] == '\n');
	}
}

static void put_option(const struct option_spec *option)
{
	char *choices = option_choices_text(option);

	puts(".TP");
	if (option->letter)
		printf("\\fB\\-%c\\fR, ", option->letter);
	fputs("\\fB\\-\\-", stdout);
	put_literal(option->name, strlen(option->name));
	if (option->value) {
		fputs(" \\fI", stdout);
		put_literal(option->value, strlen(option->value));
	}
	puts("\\fR");
	put_prose(option->help);
	if (*choices) {
		fputs(": ", stdout);
		put_literal(choices, strlen(choices));
	}
	putchar('\n');
	free(choices);
}

static void put_options(const struct option_group *groups)
{
	if (groups)
		puts(".SH OPTIONS");
	for_each_option_group(group, groups) {
		if (group->title && strcmp(group->title, "Options") != 0)
			printf(".SS %s\n", group->title);
		for_each_option(option, group)
			put_option(option);
	}
}

static void put_examples(const struct command_example *example)
{
	puts(".SH EXAMPLES");
	for (; example->line; example++) {
		fputs(".TP\n\\fB", stdout);
		put_literal(example->line, strlen(example->line));
		puts("\\fR");
		put_prose(example->meaning);
		putchar('\n');
	}
}

void manual_command(const struct command *command)
{
	char *name = xasprintf("latent-%s", command->name);

	put_head(name, command->summary);
	put_usage(command);
	puts(".SH DESCRIPTION");
	put_prose(command->description);
	putchar('\n');
	put_options(command->groups);
	put_examples(command->examples);
	puts(".SH SEE ALSO\n.BR latent (1)");
	free(name);
}

static void put_section(enum command_section section)
{
	printf(".SS %s\n", command_section_titles[section]);
	for_each_command(command) {
		if ((*command)->section != section)
			continue;
		printf(".TP\n.BR latent\\-%s (1)\n", (*command)->name);
		put_prose((*command)->summary);
		putchar('\n');
	}
}

void manual_overview(void)
{
	static const struct command_example examples[] = {
		{ "latent cc gcc -O2 prog.c -o prog", "build a program with sites" },
		{ "latent record -- ./prog", "trace it into trace.latent" },
		{ "latent report", "see where the time went" },
		{ 0 },
	};

	put_head("latent", "run-time code patching and function tracing for user programs");
	puts(".SY latent\nCOMMAND [OPTION...] [ARG...]\n.YS\n"
	     ".SY latent\n\\-\\-help | \\-\\-version\n.YS\n.SH DESCRIPTION");
	put_prose("A program built with `latent cc` has one NOP at the start of each function. "
	          "latent patches those while the program runs, to record its calls.\n"
	          "A trace is trace.latent unless another FILE is named. A PATTERN is a glob on a "
	          "function's demangled name, optionally followed by @module. TIME and SIZE take "
	          "units, as in 5ms and 8M.");
	puts("\n.SH COMMANDS");
	for (enum command_section section = 0; section < COMMAND_SECTIONS; section++)
		put_section(section);
	puts(".SH EXIT STATUS");
	put_prose("0 on success, 1 on failure and 2 for wrong usage. `latent record COMMAND` exits "
	          "with the command's status, or with 128 plus the signal that ended it.");
	putchar('\n');
	put_examples(examples);
	puts(".SH SEE ALSO\n.BR liblatent (3)");
}
