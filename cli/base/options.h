/*
 * Options, described by tables from which both the parser and the help work.
 *
 * An option names a field of a structure and the type of that field. A table can be shared by
 * several commands, since each says where in its own settings the table's structure lies:
 *
 *	static const struct option_spec own[] = {
 *		{ 'o', "output", "FILE", "where to write", OPTION_STRING(struct settings, output) },
 *		{ 0 },
 *	};
 *	static const struct option_group groups[] = {
 *		{ "Options", own, 0 },
 *		{ "Filters", filter_options, offsetof(struct settings, filter) },
 *		{ 0 },
 *	};
 */
#ifndef CLI_BASE_OPTIONS_H
#define CLI_BASE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cli/base/message.h"
#include "heap/memory.h"

struct option_spec;

/* Stores @text in @field and returns NULL, or returns what it expected: "a time such as 5ms". */
typedef const char *option_setter(const struct option_spec *option, void *field, const char *text);

struct option_spec {
	char letter;       /* or 0 */
	const char *name;  /* the long name, without dashes */
	const char *value; /* what the help calls the value, or NULL if there is none */
	const char *help;
	option_setter *set;
	size_t offset;
	const char *const *choices; /* ends with NULL */
};

struct option_group {
	const char *title;
	const struct option_spec *options;
	size_t offset;
};

option_setter option_set_flag, option_set_string, option_set_list, option_set_patterns,
	option_set_count, option_set_time, option_set_size, option_set_percent, option_set_choice;

/* Fails to compile unless the field has the type that its setter writes. */
#define OPTION_FIELD(setter, field_type, type, member) \
	.set = (setter),                               \
	.offset = _Generic(&((type *)0)->member, __typeof__(field_type) *: offsetof(type, member))

#define OPTION_FLAG(type, member) OPTION_FIELD(option_set_flag, bool, type, member)
#define OPTION_STRING(type, member) OPTION_FIELD(option_set_string, const char *, type, member)
/* Repeatable: every value is kept, in order. */
#define OPTION_LIST(type, member) OPTION_FIELD(option_set_list, string_array, type, member)
#define OPTION_PATTERNS(type, member) OPTION_FIELD(option_set_patterns, string_array, type, member)
#define OPTION_COUNT(type, member) OPTION_FIELD(option_set_count, uint64_t, type, member)
#define OPTION_TIME(type, member) OPTION_FIELD(option_set_time, uint64_t, type, member)
#define OPTION_SIZE(type, member) OPTION_FIELD(option_set_size, uint64_t, type, member)
#define PERCENT_OFF (-1.0)
#define OPTION_PERCENT(type, member) OPTION_FIELD(option_set_percent, double, type, member)
/* Stores the word's index in @words, in an int or an enum. */
#define OPTION_CHOICE(type, member, words) \
	.set = option_set_choice, .offset = offsetof(type, member), .choices = (words)
#define OPTION_CUSTOM(type, member, setter) .set = (setter), .offset = offsetof(type, member)

struct option_parser {
	const struct option_group *groups; /* may be NULL */
	void *settings;
	bool stop_at_operand;
	/* Results. */
	bool help;   /* -h or --help was given */
	char *error; /* allocated */
};

/*
 * Parses the @argc words of @argv, which end with NULL, and moves the operands to the front,
 * ending them with NULL too. Returns their number, or -1 with @parser->error set. Commands use
 * command_parse() instead.
 */
int options_parse(struct option_parser *parser, int argc, char **argv);

#define for_each_option_group(group, groups) \
	for (const struct option_group *(group) = (groups); (group) && (group)->options; (group)++)

#define for_each_option(option, group) \
	for (const struct option_spec *(option) = (group)->options; (option)->name; (option)++)

/* "a, b or c", allocated. */
char *option_choices_text(const struct option_spec *option);

#endif
