/*
 * What gives the ids in an arena's events their meaning.
 *
 * The recorder keeps the catalog in its private memory: the command, or the library in a program
 * that records itself. There the arena's header points to it, which is how it is found in a core
 * dump. So SESSION_VERSION covers these layouts too.
 *
 * A file is known once, however many processes load it, so a function has one id in the whole
 * recording: the file's first id plus the site's place among its sites.
 */
#ifndef ABI_CATALOG_H
#define ABI_CATALOG_H

#include "abi/lock.h"
#include "abi/session.h"

#define CATALOG_MAX_FILES 65536
#define CATALOG_FIRST_TRACEPOINT (1 + LOCK_EVENT_KINDS) /* those before it are for locks */

/* Tells files without a build id apart. */
struct file_stamp {
	uint64_t device, inode, modified_ns;
};

struct code_file {
	uint32_t id;
	uint32_t build_id_size;
	uint8_t build_id[REQUEST_BUILD_ID];
	struct file_stamp stamp;
	char *path;
	uint64_t file_start;
	uint64_t size;
	uint64_t position;
	uint64_t loaded_at; /* in the process that asked last */
	uint32_t first_function;
	uint32_t count;
	uint32_t planned;  /* the sites before this one have an offset and a plan */
	uint32_t *offsets; /* from @file_start, rising */
	uint8_t *plans;    /* enum site_plan */

	/* Where the recorder gets names from. The library has them by site. */
	struct site_symbols *symbols;
	struct binary *binary; /* NULL if the command could not read the file */
	/*
	 * Only for a library as --libcalls sees it, which takes up no positions. Its "sites" are
	 * its dynamic symbols, filled in as they are needed, and their offsets do not rise.
	 */
	struct function *exports;
	/* Only for a file without sites. Its "sites" are its functions, at their own addresses. */
	const struct function_entry *entries;
};

/* Where and when the recording began. */
struct catalog_run {
	char recorder[32], clock[24], host[72], cpu[128], system[200];
	uint32_t cpus;
	uint64_t start_ns, start_unix_ns;
	/* The rest is only for a program that records itself. */
	uint64_t resolution_ns;
	uint32_t reading_cost;
	uint64_t start_ticks;
	uint64_t scale; /* nanoseconds in 2^32 ticks, measured ever better */
};

/* It only grows. An outgrown array is not freed, so another thread may be reading it. */
#define CATALOG_LIST(type)              \
	struct {                        \
		type **items;           \
		size_t count, capacity; \
	}

struct catalog {
	struct catalog_run run;
	CATALOG_LIST(struct code_file) files; /* rising in id, position and first function */
	CATALOG_LIST(struct latent_item) tracepoints; /* in the order of their ids */
	CATALOG_LIST(struct trace_note_def) notes;    /* for every trace of the recording */
	uint64_t wanted;                              /* sites that are to be recorded */
	uint64_t refused;                             /* files that found no ids or no memory */

	const struct catalog_ops *ops;
	struct catalog_chunk *memory;
};

#endif
