/* Completion scripts. Each is a fixed function and a table that is made from the commands. */
#include <stdio.h>
#include <string.h>

#include "cli/views/manual/manual.h"

/* What a word can be completed to. */
enum kind {
	KIND_NOTHING,
	KIND_WORDS,
	KIND_FILE,
	KIND_PID,
	KIND_PROGRAM,
	KIND_COMMAND,
};

static enum kind value_kind(const struct option_spec *option)
{
	static const char *const paths[] = { "FILE", "OUT", "DIR", "PATH" };

	if (option->choices)
		return KIND_WORDS;
	if (!strcmp(option->value, "PID"))
		return KIND_PID;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (strstr(option->value, paths[i]))
			return KIND_FILE;
	return KIND_NOTHING;
}

/* The last word of the usage. */
static const char *last_operand(const struct command *command)
{
	const char *space = strrchr(command->usage, ' ');

	return space ? space + 1 : command->usage;
}

static enum kind operand_kind(const struct command *command)
{
	if (command->stop_at_operand)
		return KIND_PROGRAM;
	if (!strcmp(last_operand(command), "[COMMAND]"))
		return KIND_COMMAND;
	return strchr(last_operand(command), '|') ? KIND_WORDS : KIND_FILE;
}

static void put_operand_words(const struct command *command)
{
	for (const char *c = last_operand(command); *c; c++)
		putchar(*c == '|' ? ' ' : *c);
}

static void put_choices(const struct option_spec *option)
{
	for (const char *const *choice = option->choices; *choice; choice++)
		printf("%s%s", choice == option->choices ? "" : " ", *choice);
}

static const char *const bash_kinds[] = {
	[KIND_NOTHING] = "nothing", [KIND_WORDS] = "words ",    [KIND_FILE] = "file",
	[KIND_PID] = "pid",         [KIND_PROGRAM] = "program", [KIND_COMMAND] = "command",
};

static void bash_value(const struct option_spec *option, const char *dashes, const char *name)
{
	printf("\t\t\t[%s%s]='%s", dashes, name, bash_kinds[value_kind(option)]);
	if (option->choices)
		put_choices(option);
	puts("'");
}

static void bash_command(const struct command *command)
{
	printf("\t%s)\n\t\toperand='%s", command->name, bash_kinds[operand_kind(command)]);
	if (operand_kind(command) == KIND_WORDS)
		put_operand_words(command);
	fputs("'\n\t\toptions='--help", stdout);
	for_each_option_group(group, command->groups)
		for_each_option(option, group)
			printf(" --%s", option->name);
	puts("'\n\t\tvalues=(");
	for_each_option_group(group, command->groups) {
		for_each_option(option, group) {
			if (option->value && option->letter)
				bash_value(option, "-", (char[]){ option->letter, 0 });
			if (option->value)
				bash_value(option, "--", option->name);
		}
	}
	puts("\t\t) ;;");
}

void completion_bash(void)
{
	static const unsigned char script[] = {
#include "completion.bash.inc"
	};

	fwrite(script, 1, sizeof script, stdout);
	fputs("\n_latent_describe() {\n\tcommands='", stdout);
	for_each_command(command)
		printf(" %s", (*command)->name);
	puts("'\n\tcase $1 in");
	for_each_command(command)
		bash_command(*command);
	puts("\tesac\n}");
}

static const char *const zsh_actions[] = {
	[KIND_NOTHING] = " ", [KIND_WORDS] = "",          [KIND_FILE] = "_files",
	[KIND_PID] = "_pids", [KIND_PROGRAM] = "_normal", [KIND_COMMAND] = "_latent_commands",
};

/* For use between single quotes, in a specification of _arguments. */
static void zsh_text(const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			printf(strchr("[]:\\", *text) ? "\\%c" : "%c", *text);
	}
}

static void zsh_option(const struct option_spec *option)
{
	fputs(option->set == option_set_list ? "\t\t\t'*'" : "\t\t\t", stdout);
	if (option->letter)
		printf("{-%c%s,", option->letter, option->value ? "+" : "");
	printf("--%s%s%s'[", option->name, option->value ? "=" : "", option->letter ? "}" : "");
	zsh_text(option->help);
	putchar(']');
	if (option->value) {
		putchar(':');
		zsh_text(option->value);
		printf(":%s", zsh_actions[value_kind(option)]);
	}
	if (option->choices) {
		putchar('(');
		put_choices(option);
		putchar(')');
	}
	puts("' \\");
}

static void zsh_command(const struct command *command)
{
	enum kind kind = operand_kind(command);

	printf("\t%s)\n\t\t_arguments -s -S : '--help[describe this command]' \\\n", command->name);
	for_each_option_group(group, command->groups)
		for_each_option(option, group)
			zsh_option(option);
	/* A program ends the options, and the rest of the line is completed as its own. */
	printf("\t\t\t'%s:argument:%s", kind == KIND_PROGRAM ? "(-)*::" : "*", zsh_actions[kind]);
	if (kind == KIND_WORDS) {
		putchar('(');
		put_operand_words(command);
		putchar(')');
	}
	puts("' ;;");
}

void completion_zsh(void)
{
	puts("#compdef latent\n\n_latent_commands() {\n\tlocal -a names=(");
	for_each_command(command) {
		printf("\t\t'%s:", (*command)->name);
		zsh_text((*command)->summary);
		puts("'");
	}
	puts("\t)\n\t_describe command names\n}\n\n"
	     "_latent() {\n"
	     "\tif (( CURRENT == 2 )); then\n"
	     "\t\t[[ $PREFIX = -* ]] && compadd -- --help --version || _latent_commands\n"
	     "\t\treturn\n\tfi\n"
	     "\tshift words\n\t(( CURRENT-- ))\n\tcase $words[1] in");
	for_each_command(command)
		zsh_command(*command);
	puts("\tesac\n}\n\n"
	     "if [[ $zsh_eval_context[-1] = loadautofunc ]]; then\n\t_latent \"$@\"\n"
	     "else\n\tcompdef _latent latent\nfi");
}
