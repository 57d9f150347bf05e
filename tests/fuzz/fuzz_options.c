/*
 * Command lines, whose words are the input's NUL-separated parts, and each word
 * as a unit and name.
 */
#include <string.h>

#include "check.h"
#include "cli/base/text.h"
#include "cli/base/units.h"
#include "tests/cli/sample_options.h"
#include "trace/read/candidate.h"

static void try_word(const char *word)
{
	size_t width = 8 + (uint8_t)word[0] % 64;
	char *name = text_shorten(word, width), *again = text_printable(name);
	uint64_t value, back;

	CHECK(text_width(name) <= width && !strcmp(name, again));
	candidate_matches(word, &(struct candidate){ .symbol = name, .module = "libc.so.6" });
	candidate_matches(name, &(struct candidate){ .symbol = word, .module = word });
	free(name);
	free(again);
	if (parse_time(word, &value))
		CHECK(parse_time(format_time(value).text, &back) && value - back <= value / 1000);
	if (parse_count(word, &value))
		CHECK(parse_size(word, &back) && back == value);
	if (parse_size(word, &value))
		CHECK(strchr(format_size(value).text, 'B'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	char **words = xcalloc(size + 2, sizeof(*words));
	struct sample sample = { 0 };
	struct option_parser parser = {
		.groups = sample_groups,
		.settings = &sample,
		.stop_at_operand = size % 2,
	};
	int count = 0, operands;

	for (char *word = text; word <= text + size; word += strlen(word) + 1) {
		words[count++] = word;
		try_word(word);
	}
	operands = options_parse(&parser, count, words);
	CHECK((operands < 0) == !!parser.error);
	CHECK(operands < 0 || (operands <= count && !words[operands]));
	CHECK(sample.format < 3);
	array_free(&sample.shared.patterns);
	free(parser.error);
	free(words);
	free(text);
	return 0;
}
