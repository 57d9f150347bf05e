/*
 * The files that traced processes have loaded, and what is to be done with each of their sites.
 *
 * A file is known once, however many processes load it, so a function has one id in the whole
 * recording: the file's first id plus the site's place among its sites.
 */
#ifndef CLI_SESSION_CATALOG_H
#define CLI_SESSION_CATALOG_H

#include <sys/stat.h>

#include "abi/session.h"
#include "cli/session/selection.h"
#include "cli/symbols/binary.h"

struct code_file {
	uint32_t id;
	char *path;
	uint8_t build_id[REQUEST_BUILD_ID];
	uint32_t build_id_size;
	struct stat status;    /* tells files without a build id apart */
	struct binary *binary; /* NULL if the file could not be read */
	uint64_t file_start;
	uint64_t size;
	uint64_t position;
	uint64_t loaded_at; /* in the process that asked last */
	uint32_t first_function;
	uint32_t count;
	uint32_t planned;  /* the sites before this one have an offset and a plan */
	uint32_t *offsets; /* from @file_start, rising */
	uint8_t *plans;    /* enum site_plan */
	/*
	 * Only for a library as --libcalls sees it, which takes up no positions. Its "sites" are
	 * its dynamic symbols, filled in as they are needed, and their offsets do not rise.
	 */
	struct function *exports;
};

struct catalog {
	struct selection *selection;
	ARRAY(struct code_file *) files;    /* rising in id, position and first function */
	uint64_t wanted;                    /* sites that are to be recorded */
	const struct code_file *untimed_by; /* its unwinder could not pass a timed call */
	bool full;                          /* a file was refused for want of function ids */
};

/* Answers, in place, what the process @pid asks. The request is untrusted and may be changing. */
void catalog_answer(struct catalog *catalog, struct session_request *request, int pid);

/* The file that @request is about, or a new one like @wanted. NULL if the catalog is full. */
struct code_file *catalog_find(struct catalog *catalog, const struct session_request *request,
                               int pid);
struct code_file *catalog_add(struct catalog *catalog, struct code_file *wanted, int pid);

/* Decides, once, about a site that has its offset. */
void catalog_plan(struct catalog *catalog, struct code_file *file, uint32_t index);
/* What a process is told of a site that has its plan. */
uint32_t catalog_site_word(struct catalog *catalog, const struct code_file *file, uint32_t index);

/* The process may have another root, directory or descriptors. The caller frees it. */
char *path_as_seen_by(const char *path, int pid);
bool same_file_status(const struct stat *a, const struct stat *b);

/* NULL if there is no such function, or nothing at that position. */
struct code_file *catalog_by_function(const struct catalog *catalog, uint32_t function);
struct code_file *catalog_by_position(const struct catalog *catalog, uint64_t position);

/* The function that has site number @index, or NULL without symbols. */
struct function *code_file_function(const struct code_file *file, uint32_t index);

/* Room for the name of a function without a symbol. */
struct nameless {
	char text[24];
};

struct candidate code_file_candidate(const struct code_file *file, uint32_t index,
                                     struct nameless *room);

/* The number of the site of the function that holds the file's @address; file->count if none. */
uint32_t code_file_site_around(const struct code_file *file, uint64_t address);

void catalog_free(struct catalog *catalog);

#endif
