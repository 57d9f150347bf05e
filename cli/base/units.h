/* Times, sizes and counts as people write and read them. */
#ifndef CLI_BASE_UNITS_H
#define CLI_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "common/digits.h"

/* Each takes the whole of @text and fails on signs, spaces and values beyond 64 bits. */
bool parse_count(const char *text, uint64_t *count);
/* "5ms", "1.5s": ns, us, ms, s, m or min, h. A bare number is nanoseconds. */
bool parse_time(const char *text, uint64_t *ns);
/* "8M", "64KiB": K, M, G and T are powers of 1024, in either case. A bare number is bytes. */
bool parse_size(const char *text, uint64_t *bytes);

/* "87 ns", "1.234 us", "12.500 s": at most 10 columns below 1,000 s. */
struct unit_text format_time(uint64_t ns);
/* "512 B", "1.5 MiB" */
struct unit_text format_size(uint64_t bytes);

/* Exactly, and as one word for a command line: 1500us. */
struct unit_text format_time_option(uint64_t ns);

#endif
