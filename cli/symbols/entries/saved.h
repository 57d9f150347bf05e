/* Keeps what was found of a large file's entries in the user's cache, by its build id. */
#ifndef CLI_SYMBOLS_ENTRIES_SAVED_H
#define CLI_SYMBOLS_ENTRIES_SAVED_H

#include "cli/symbols/entries/entries.h"

/* All that the result depends on. A build id can stay the same when a file is edited. */
struct saved_key {
	uint64_t command_size, command_time;
	uint64_t symbols;
	uint64_t checksum;
};

struct saved {
	char *path; /* NULL if nothing is kept for this file */
	struct saved_key key;
};

void saved_open(struct saved *saved, struct binary *binary);
bool saved_read(const struct saved *saved, struct entries *entries);
void saved_write(const struct saved *saved, const struct entries *entries);
void saved_close(struct saved *saved);

#endif
