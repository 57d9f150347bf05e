#include <string.h>

#include "check.h"
#include "cli/base/command.h"
#include "sample_options.h"

static struct sample sample;
static struct option_parser parser;
static char *words[32];

static int parse(const char *line, bool stop_at_operand)
{
	static char copy[256];
	char *rest = copy;
	int count = 0;

	snprintf(copy, sizeof(copy), "%s", line);
	while ((words[count] = strsep(&rest, " ")))
		count++;
	array_free(&sample.shared.patterns);
	free(parser.error);
	sample = (struct sample){ 0 };
	parser = (struct option_parser){ .groups = sample_groups,
		                         .settings = &sample,
		                         .stop_at_operand = stop_at_operand };
	return options_parse(&parser, count, words);
}

static bool fails(const char *line, const char *message)
{
	return parse(line, false) == -1 && strstr(parser.error, message);
}

static void test_values(void)
{
	CHECK_EQ(parse("x -aoout -P p --pattern=q - --format json -t 2us --percent 2.5% -- -n", 0),
	         3);
	CHECK(!strcmp(words[0], "x") && !strcmp(words[1], "-") && !strcmp(words[2], "-n"));
	CHECK(!words[3] && sample.all && !strcmp(sample.output, "out"));
	CHECK(sample.format == 2 && sample.shared.time == 2000 && sample.percent == 2.5);
	CHECK(sample.shared.patterns.count == 2 && !strcmp(sample.shared.patterns.items[1], "q"));

	CHECK_EQ(parse("-n 3 prog -a -- --help", true), 4);
	CHECK(sample.count == 3 && !sample.all && !parser.help && !strcmp(words[2], "--"));
}

static void test_mistakes(void)
{
	CHECK(fails("--fromat csv", "did you mean '--format'"));
	CHECK(fails("--out=x", "did you mean '--output'"));
	CHECK(fails("-format csv", "did you mean '--format'"));
	CHECK(fails("--zebra", "unknown option '--zebra'") && !strstr(parser.error, "mean"));
	CHECK(fails("--format xml", "table, csv or json, not 'xml'"));
	CHECK(fails("-o", "-o needs a value"));
	CHECK(fails("--output=", "--output needs a value"));
	CHECK(fails("--all=1", "takes no value"));
	CHECK(fails("-t -5ms", "needs a time"));
	CHECK(fails("--percent 1e9", "needs a percentage"));
}

/* The parser takes the first match, so a second option of the same name would be dead. */
static void check_unique(const struct command *command, const struct option_spec *wanted)
{
	for_each_option_group(group, command->groups) {
		for_each_option(option, group) {
			CHECK(option->help);
			CHECK(option == wanted || strcmp(option->name, wanted->name) != 0);
			CHECK(option == wanted || !option->letter ||
			      option->letter != wanted->letter);
		}
	}
}

static void test_real_tables(void)
{
	for (const struct command *const *command = commands; *command; command++) {
		fprintf(stderr, "%s\n", (*command)->name);
		CHECK((*command)->description && (*command)->examples);
		for_each_option_group(group, (*command)->groups)
			for_each_option(option, group)
				check_unique(*command, option);
	}
}

int main(void)
{
	test_values();
	test_mistakes();
	test_real_tables();
	return 0;
}
