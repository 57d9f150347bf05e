/* Counts a binary's sites against its functions. */
#ifndef CLI_SYMBOLS_CENSUS_H
#define CLI_SYMBOLS_CENSUS_H

#include "cli/symbols/binary.h"
#include "cli/symbols/scanner.h"

#define CENSUS_EXAMPLES 3

struct census {
	size_t sites;      /* that can be patched */
	size_t split_nops; /* of those */
	size_t untimed;    /* of those */
	size_t unusable;   /* table entries that point at something else */
	size_t unlisted;   /* functions that start with room for a site, but are in no table */
	size_t bare;       /* other functions without a site, but for those that never have one */
	/* Of the last two kinds; NULL where there are fewer. */
	const char *examples[CENSUS_EXAMPLES];
};

void census_take(struct binary *binary, struct census *census);

enum site_shape census_site_shape(struct binary *binary, uint64_t site);

#endif
