/* The files and functions of a program that records itself, as in the command's catalog. */
#ifndef RECORD_ROSTER_H
#define RECORD_ROSTER_H

#include "abi/session.h"

struct module;

struct roster_function {
	const char *symbol; /* NULL if it has none, or is not recorded */
	uint32_t offset;    /* of the site, from the start of the module */
	uint32_t size;      /* from the site on */
	uint8_t plan;
};

/* A file stays after it has been unloaded, since events may still name its functions. */
struct roster_file {
	struct roster_file *next; /* an older one */
	uint32_t id;
	uint32_t first_function, count;
	uint64_t position, file_start, size;
	char *names; /* the symbols of its functions */
	size_t names_size;
	uint8_t build_id[REQUEST_BUILD_ID];
	uint32_t build_id_size;
	char path[REQUEST_PATH];
	struct roster_function functions[];
};

/* These three need the patching lock. The first forgets every file, and copies the patterns. */
int roster_reset(const char *pattern, const char *exclude);
void roster_answer(struct module *module, struct session_request *request);
size_t roster_wanted(void);

/* The rest needs only that roster_reset() is kept out. */

/* NULL if there is no such function. */
const struct roster_file *roster_by_function(uint32_t function);

/* The timed function that holds @position, or 0. */
uint32_t roster_function_at(uint64_t position);

#endif
