/* Filling and searching a catalog. One thread at a time may add to it, while any search it. */
#ifndef TRACE_PIPELINE_CATALOG_H
#define TRACE_PIPELINE_CATALOG_H

#include <sys/stat.h>

#include "abi/catalog.h"
#include "trace/write/writer.h"

/* A function with a line in it, or a variable. Any of it may be missing. */
struct catalog_place {
	char *name, *file;
	uint32_t line;
	bool is_wrapper; /* part of the language's library, such as std::mutex::lock */
};

/* What the command and the library do differently. @index is a site's place in @file. */
struct catalog_ops {
	void *(*alloc)(size_t size); /* zeroed, or NULL */
	void (*free)(void *memory, size_t size);
	/* Completes @def and writes it, with all else that it knows. Returns its NEST_* flags. */
	unsigned (*define)(struct catalog *catalog, const struct code_file *file, uint32_t index,
	                   struct trace_function_def *def, struct trace_writer *writer);
	/* Whether the site's function reaches as far as @offset. */
	bool (*holds)(struct catalog *catalog, const struct code_file *file, uint32_t index,
	              uint64_t offset);
	/* Optional. The source file of the code at @offset, or NULL. */
	const char *(*source)(struct catalog *catalog, const struct code_file *file,
	                      uint64_t offset, uint32_t *line);
	/* Optional. What lies at @position. Its strings last as long as the catalog. */
	struct catalog_place (*place)(struct catalog *catalog, uint64_t position, bool is_code);
	/* With that one. The recorder's id for the thread of @pid that calls itself @own_tid, or 0.
	 */
	uint32_t (*thread)(struct catalog *catalog, uint32_t pid, uint32_t own_tid);
};

/* A copy of @data that lasts until catalog_free(), or NULL. */
void *catalog_keep(struct catalog *catalog, const void *data, size_t size);

/* Leaves it empty. */
void catalog_free(struct catalog *catalog);

/* Fills in all of @run but its times. */
void catalog_describe_run(struct catalog_run *run, const char *recorder, const char *clock);

struct file_stamp file_stamp(const struct stat *status);

/* The file that @request is about, with no stamp yet. It borrows the request's path. */
struct code_file code_file_asked(struct session_request *request);

bool code_file_is_like(const struct code_file *file, const struct code_file *wanted);

/* The known file that is like @wanted, or NULL. */
struct code_file *catalog_find(const struct catalog *catalog, const struct code_file *wanted);

/*
 * Makes a file like @wanted, with the next ids and room for its sites, or returns NULL. Nobody
 * else sees it before catalog_add().
 */
struct code_file *catalog_prepare(struct catalog *catalog, const struct code_file *wanted);
void catalog_add(struct catalog *catalog, struct code_file *file);

/* Tracepoints with the same name and arguments share an id. 0 if there is no room. */
uint32_t catalog_tracepoint(struct catalog *catalog, const struct latent_item *item);

void catalog_note(struct catalog *catalog, struct trace_note_def note);

/* Acquire: these pair with the stores that append. Take the count first. */
#define catalog_count(list) __atomic_load_n(&(list)->count, __ATOMIC_ACQUIRE)
#define catalog_item(list, at) (__atomic_load_n(&(list)->items, __ATOMIC_ACQUIRE)[at])

static inline uint32_t code_file_planned(const struct code_file *file)
{
	return __atomic_load_n(&file->planned, __ATOMIC_ACQUIRE);
}

/* Release: whoever sees the site counted also sees its offset and its plan. */
static inline void code_file_count_planned(struct code_file *file)
{
	__atomic_store_n(&file->planned, file->planned + 1, __ATOMIC_RELEASE);
}

/* NULL if there is no such function, or nothing at that position. */
struct code_file *catalog_by_function(const struct catalog *catalog, uint32_t function);
struct code_file *catalog_by_position(const struct catalog *catalog, uint64_t position);

/* The timed function that holds @position, or 0. */
uint32_t catalog_function_at(struct catalog *catalog, uint64_t position);

#endif
