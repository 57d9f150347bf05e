#include "cli/base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/macros.h"

struct unit {
	const char *name;
	uint64_t scale;
};

static const struct unit time_units[] = {
	{ "", 1 },
	{ "ns", 1 },
	{ "us", 1000 },
	{ "\xc2\xb5s", 1000 }, /* the micro sign */
	{ "\xce\xbcs", 1000 }, /* Greek mu, which looks the same */
	{ "ms", NSEC_PER_MSEC },
	{ "s", NSEC_PER_SEC },
	{ "m", 60 * NSEC_PER_SEC },
	{ "min", 60 * NSEC_PER_SEC },
	{ "h", 3600 * NSEC_PER_SEC },
	{ 0 },
};

static const struct unit size_units[] = {
	{ "", 1 },
	{ "B", 1 },
	{ "K", 1ULL << 10 },
	{ "KB", 1ULL << 10 },
	{ "KiB", 1ULL << 10 },
	{ "M", 1ULL << 20 },
	{ "MB", 1ULL << 20 },
	{ "MiB", 1ULL << 20 },
	{ "G", 1ULL << 30 },
	{ "GB", 1ULL << 30 },
	{ "GiB", 1ULL << 30 },
	{ "T", 1ULL << 40 },
	{ "TB", 1ULL << 40 },
	{ "TiB", 1ULL << 40 },
	{ 0 },
};

static const char digits[] = "0123456789";

static bool parse_digits(const char *text, size_t length, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < length; i++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, text[i] - '0', value))
			return false;
	return true;
}

bool parse_count(const char *text, uint64_t *count)
{
	size_t length = strspn(text, digits);

	return length && !text[length] && parse_digits(text, length, count);
}

/* In integers, so that a timestamp copied from a report names the very same nanosecond. */
static bool parse_scaled(const char *text, const struct unit *unit, uint64_t *value)
{
	size_t whole = strspn(text, digits);
	const char *fraction = text + whole + (text[whole] == '.');
	size_t places = strspn(fraction, digits);
	const char *suffix = fraction + places;
	uint64_t part = 0;

	if (!whole && !places)
		return false;
	/* The one space that format_time() and format_size() print. */
	if (suffix[0] == ' ' && suffix[1])
		suffix++;
	while (unit->name && strcasecmp(unit->name, suffix) != 0)
		unit++;
	if (!unit->name)
		return false;
	while (places--)
		part = (part + (uint64_t)(fraction[places] - '0') * unit->scale) / 10;
	return parse_digits(text, whole, value) &&
	       !__builtin_mul_overflow(*value, unit->scale, value) &&
	       !__builtin_add_overflow(*value, part, value);
}

bool parse_time(const char *text, uint64_t *ns)
{
	return parse_scaled(text, time_units, ns);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	return parse_scaled(text, size_units, bytes);
}

/* A replay calls this for every line, hence no printf. */
struct unit_text format_time(uint64_t ns)
{
	char buffer[2 * sizeof(struct unit_text)] = { 0 };
	char *end = buffer + sizeof(struct unit_text);
	const char *unit = ns < 1000 ? " ns" : " us";
	struct unit_text result;

	if (ns >= NSEC_PER_SEC) {
		unit = " s";
		ns /= NSEC_PER_MSEC;
	} else if (ns >= NSEC_PER_MSEC) {
		unit = " ms";
		ns /= 1000;
	}
	memcpy(end, unit, strlen(unit) + 1);
	memcpy(result.text, put_digits(end, ns, '.', 1), sizeof(result.text));
	return result;
}

struct unit_text format_size(uint64_t bytes)
{
	static const char prefixes[] = "KMGTPE";
	double value = (double)bytes / 1024;
	struct unit_text result;
	int prefix = 0;

	for (; value >= 1023.95; prefix++)
		value /= 1024;
	if (bytes < 1024)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " B", bytes);
	else
		snprintf(result.text, sizeof(result.text), "%.1f %ciB", value, prefixes[prefix]);
	return result;
}

struct unit_text format_time_option(uint64_t ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	struct unit_text out;
	size_t unit = 0;

	for (; ns && ns % 1000 == 0 && unit + 1 < ARRAY_SIZE(names); unit++)
		ns /= 1000;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", ns, names[unit]);
	return out;
}
