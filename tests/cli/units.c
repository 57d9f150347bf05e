#include <string.h>

#include "check.h"
#include "cli/base/units.h"
#include "common/macros.h"

static uint64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value;

	CHECK(parse(text, &value));
	return value;
}

static void test_parsing(void)
{
	static const char *const bad[] = { "",
		                           "ms",
		                           "-1",
		                           "+1",
		                           " 1",
		                           "1 ",
		                           ".",
		                           "1x",
		                           "1e3",
		                           "nan",
		                           "1.2.3",
		                           "0x10",
		                           "18446744073709551616" };
	uint64_t value;

	CHECK_EQ(parsed(parse_time, "7"), 7);
	CHECK_EQ(parsed(parse_time, "5ms"), 5000000);
	CHECK_EQ(parsed(parse_time, ".5us"), 500);
	CHECK_EQ(parsed(parse_time, "2\u00b5s"), 2000);
	CHECK_EQ(parsed(parse_time, "2\u03bcs"), 2000);
	CHECK_EQ(parsed(parse_time, "1.5min"), 90 * NSEC_PER_SEC);
	CHECK_EQ(parsed(parse_time, "12345678.123456789s"), 12345678123456789);
	CHECK_EQ(parsed(parse_size, "8M"), 8 << 20);
	CHECK_EQ(parsed(parse_size, "1.5kib"), 1536);
	CHECK(parsed(parse_count, "18446744073709551615") == UINT64_MAX);
	CHECK(!parse_time("18446744074s", &value));
	CHECK(!parse_size("16777216T", &value));
	CHECK(!parse_count("1.5", &value));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK(!parse_time(bad[i], &value) && !parse_size(bad[i], &value) &&
		      !parse_count(bad[i], &value));
}

static void test_formatting(void)
{
	CHECK(!strcmp(format_time(0).text, "0 ns"));
	CHECK(!strcmp(format_time(1005).text, "1.005 us"));
	CHECK(!strcmp(format_time(999999999).text, "999.999 ms"));
	CHECK(!strcmp(format_time(UINT64_MAX).text, "18446744073.709 s"));
	CHECK(!strcmp(format_size(1023).text, "1023 B"));
	CHECK(!strcmp(format_size((1 << 20) - 1).text, "1.0 MiB"));
	CHECK(!strcmp(format_size(UINT64_MAX).text, "16.0 EiB"));
	CHECK(!strcmp(format_count(1000001).text, "1,000,001"));
	CHECK(!strcmp(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615"));
}

/* A printed time can be typed back in, and is then at most 0.1% short. */
static void test_round_trip(void)
{
	for (uint64_t ns = 1; ns < UINT64_MAX / 2; ns += ns / 7 + 1)
		CHECK(ns - parsed(parse_time, format_time(ns).text) <= ns / 1000);
}

int main(void)
{
	test_parsing();
	test_formatting();
	test_round_trip();
	return 0;
}
