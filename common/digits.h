/* Numbers as people read them. */
#ifndef COMMON_DIGITS_H
#define COMMON_DIGITS_H

#include <stdint.h>
#include <string.h>

/* Returned by value, so that `printf("%s", format_time(ns).text)` needs no buffer. */
struct unit_text {
	char text[32];
};

/* Writes @value backwards from @end, with @separator before the last @groups groups of three. */
static inline char *put_digits(char *end, uint64_t value, char separator, unsigned int groups)
{
	for (; groups && value >= 1000; groups--) {
		for (int i = 0; i < 3; i++, value /= 10)
			*--end = (char)('0' + value % 10);
		*--end = separator;
	}
	do
		*--end = (char)('0' + value % 10);
	while (value /= 10);
	return end;
}

/* "1,234,567" */
static inline struct unit_text format_count(uint64_t count)
{
	char buffer[2 * sizeof(struct unit_text)] = { 0 };
	struct unit_text result;

	memcpy(result.text, put_digits(buffer + sizeof(result), count, ',', ~0U), sizeof(result));
	return result;
}

#endif
