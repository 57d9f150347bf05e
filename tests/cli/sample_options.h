/* An option of every type, for the parser's test and its fuzzer. */
#ifndef TESTS_CLI_SAMPLE_OPTIONS_H
#define TESTS_CLI_SAMPLE_OPTIONS_H

#include "cli/base/options.h"

struct shared {
	string_array patterns;
	uint64_t time;
};

struct sample {
	bool all;
	const char *output;
	int format;
	uint64_t count, size;
	double percent;
	struct shared shared;
};

static const char *const sample_formats[] = { "table", "csv", "json", NULL };

static const struct option_spec sample_own[] = {
	{ 'a', "all", NULL, "", OPTION_FLAG(struct sample, all) },
	{ 'o', "output", "FILE", "", OPTION_STRING(struct sample, output) },
	{ 0, "format", "FORMAT", "", OPTION_CHOICE(struct sample, format, sample_formats) },
	{ 'n', "count", "N", "", OPTION_COUNT(struct sample, count) },
	{ 0, "size", "SIZE", "", OPTION_SIZE(struct sample, size) },
	{ 0, "percent", "PERCENT", "", OPTION_PERCENT(struct sample, percent) },
	{ 0 },
};

static const struct option_spec sample_shared[] = {
	{ 'P', "pattern", "PATTERN", "", OPTION_LIST(struct shared, patterns) },
	{ 't', "time", "TIME", "", OPTION_TIME(struct shared, time) },
	{ 0 },
};

static const struct option_group sample_groups[] = {
	{ "Own", sample_own, 0 },
	{ "Shared", sample_shared, offsetof(struct sample, shared) },
	{ 0 },
};

#endif
