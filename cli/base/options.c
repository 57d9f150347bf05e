#include "cli/base/options.h"

#include <string.h>

#include "cli/base/suggest.h"
#include "cli/base/units.h"
#include "common/pattern.h"

#define UNUSED __attribute__((unused))

const char *option_set_flag(UNUSED const struct option_spec *option, void *field,
                            UNUSED const char *text)
{
	*(bool *)field = true;
	return NULL;
}

const char *option_set_string(UNUSED const struct option_spec *option, void *field,
                              const char *text)
{
	*(const char **)field = text;
	return *text ? NULL : "a value";
}

const char *option_set_list(UNUSED const struct option_spec *option, void *field, const char *text)
{
	array_push((string_array *)field, text);
	return *text ? NULL : "a value";
}

/* Item by item, so that each one that matches nothing can be reported. */
const char *option_set_patterns(const struct option_spec *option, void *field, const char *text)
{
	static string_array items; /* they last as long as the arguments do */

	for (size_t length;; text += length + 1) {
		length = pattern_item_length(text);
		if (option_set_list(option, field, *array_push(&items, xstrndup(text, length))))
			return "a pattern, or several with a comma between each two";
		if (!text[length])
			return NULL;
	}
}

const char *option_set_count(UNUSED const struct option_spec *option, void *field, const char *text)
{
	return parse_count(text, field) ? NULL : "a whole number";
}

const char *option_set_time(UNUSED const struct option_spec *option, void *field, const char *text)
{
	return parse_time(text, field) ? NULL : "a time such as 200ns, 10us, 5ms or 1.5s";
}

const char *option_set_size(UNUSED const struct option_spec *option, void *field, const char *text)
{
	return parse_size(text, field) ? NULL : "a size such as 64K, 8M or 1G";
}

const char *option_set_percent(UNUSED const struct option_spec *option, void *field,
                               const char *text)
{
	size_t length = strspn(text, "0123456789.");
	char *end;

	*(double *)field = PERCENT_OFF;
	if (!strcmp(text, "off"))
		return NULL;
	*(double *)field = strtod(text, &end);
	if (!length || end != text + length || (*end && strcmp(end, "%") != 0))
		return "a percentage such as 5 or 0.5%, or off";
	return NULL;
}

const char *option_set_choice(const struct option_spec *option, void *field, const char *text)
{
	for (int i = 0; option->choices[i]; i++) {
		if (!strcmp(option->choices[i], text)) {
			*(int *)field = i;
			return NULL;
		}
	}
	return "one of ";
}

char *option_choices_text(const struct option_spec *option)
{
	char *text = xstrdup("");

	for (const char *const *word = option->choices; word && *word; word++) {
		const char *joint = word[1] ? ", " : " or ";
		char *longer = xasprintf("%s%s%s", text, *text ? joint : "", *word);

		free(text);
		text = longer;
	}
	return text;
}

struct match {
	const struct option_spec *option;
	void *field;
};

/* By long name if @name is given, and else by letter. Abbreviations would block new options. */
static struct match find(const struct option_parser *parser, const char *name, char letter)
{
	for_each_option_group(group, parser->groups) {
		for_each_option(option, group) {
			size_t offset = group->offset + option->offset;

			if (name ? !strcmp(option->name, name) : option->letter == letter)
				return (struct match){ option, (char *)parser->settings + offset };
		}
	}
	return (struct match){ 0 };
}

static const char *closest_name(const struct option_parser *parser, const char *name)
{
	struct suggestion suggestion = { .typed = name };

	suggest(&suggestion, "help");
	for_each_option_group(group, parser->groups)
		for_each_option(option, group)
			suggest(&suggestion, option->name);
	return suggestion.best;
}

static void reject_unknown(struct option_parser *parser, const char *shown, const char *name)
{
	const char *meant = closest_name(parser, name);

	if (meant)
		parser->error =
			xasprintf("unknown option '%s'; did you mean '--%s'?", shown, meant);
	else
		parser->error = xasprintf("unknown option '%s'", shown);
}

/* @shown is the option as the user spelled it. */
static void apply(struct option_parser *parser, struct match match, const char *shown,
                  const char *value)
{
	const struct option_spec *option = match.option;
	const char *expected;
	char *choices;

	if (option->value && !value) {
		parser->error = xasprintf("%s needs a value: %s %s", shown, shown, option->value);
		return;
	}
	if (!option->value && value) {
		parser->error = xasprintf("%s takes no value", shown);
		return;
	}
	expected = option->set(option, match.field, value);
	if (!expected)
		return;
	choices = option_choices_text(option);
	parser->error = xasprintf("%s needs %s%s, not '%s'", shown, expected, choices, value);
	free(choices);
}

/* These two return whether they took @next as a value. */
static bool parse_long(struct option_parser *parser, const char *word, const char *next)
{
	const char *equals = strchrnul(word, '=');
	char *shown = xstrndup(word, (size_t)(equals - word));
	struct match match = find(parser, shown + 2, 0);
	bool takes_next = match.option && match.option->value && !*equals;

	if (takes_next)
		apply(parser, match, shown, next);
	else if (match.option)
		apply(parser, match, shown, *equals ? equals + 1 : NULL);
	else if (!strcmp(shown, "--help"))
		parser->help = true;
	else
		reject_unknown(parser, shown, shown + 2);
	free(shown);
	return takes_next;
}

static bool parse_letters(struct option_parser *parser, const char *word, const char *next)
{
	for (const char *letter = word + 1; *letter && !parser->error; letter++) {
		struct match match = find(parser, NULL, *letter);
		const char shown[] = { '-', *letter, 0 };

		if (match.option && match.option->value) {
			apply(parser, match, shown, letter[1] ? letter + 1 : next);
			return !letter[1];
		}
		if (match.option)
			apply(parser, match, shown, NULL);
		else if (*letter == 'h')
			parser->help = true;
		else
			reject_unknown(parser, word, word + 1);
	}
	return false;
}

int options_parse(struct option_parser *parser, int argc, char **argv)
{
	bool options_ended = false;
	int operands = 0;

	for (int i = 0; i < argc && !parser->help && !parser->error; i++) {
		char *word = argv[i];

		if (options_ended || word[0] != '-' || !word[1]) {
			argv[operands++] = word;
			options_ended |= parser->stop_at_operand;
		} else if (!strcmp(word, "--")) {
			options_ended = true;
		} else if (word[1] == '-') {
			i += parse_long(parser, word, argv[i + 1]);
		} else {
			i += parse_letters(parser, word, argv[i + 1]);
		}
	}
	argv[operands] = NULL;
	return parser->error ? -1 : operands;
}
