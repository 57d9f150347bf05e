/*
 * An executable or shared library on disk: its sites, functions and source lines.
 *
 * The file is untrusted. Addresses are the file's own; add the load bias for a running copy.
 * Everything returned belongs to the binary and lasts until it is closed. Most of it is worked out
 * on first use, so one binary is for one thread at a time.
 */
#ifndef CLI_SYMBOLS_BINARY_H
#define CLI_SYMBOLS_BINARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace/read/candidate.h"

struct binary;
struct image;

struct function {
	uint64_t address;
	uint64_t size;
	const char *symbol; /* as in the file; the best of its aliases */
	char *name;         /* use function_name() */
	const struct alias *aliases;
	bool is_local; /* its compiler may have seen all its callers */
};

enum site_origin {
	SITES_NONE,
	SITES_NOTE,    /* LATENT_NOTE_ENTRIES, from `latent cc` */
	SITES_SECTION, /* a plain __patchable_function_entries section */
};

struct site_section {
	enum site_origin origin;
	uint64_t address; /* of the table itself */
	size_t count;
	/* In the table's own order, so indexes agree with the runtime's. A hole is 0. */
	const uint64_t *sites;
};

struct source_line {
	const char *file;
	unsigned line;
};

/* Both return 0 or a negative errno for binary_strerror(). @fd stays the caller's. */
int binary_open(const char *path, struct binary **binary);
int binary_open_fd(int fd, const char *path, struct binary **binary);
void binary_close(struct binary *binary);
const char *binary_strerror(int error);

const char *binary_path(const struct binary *binary);
/* EM_X86_64, EM_AARCH64, ... */
unsigned binary_machine(const struct binary *binary);
/* Returns the size of the build id, 0 if there is none. */
size_t binary_build_id(const struct binary *binary, const uint8_t **id);

/* For the notes and the rest of the file: see image.h. */
const struct image *binary_image(const struct binary *binary);
/* False if the file is stripped and has no debug file, so that only its exports have names. */
bool binary_has_symbols(struct binary *binary);

const struct site_section *binary_sites(struct binary *binary);

/* Every function, sorted by address, with aliases folded into one. */
struct function *binary_functions(struct binary *binary, size_t *count);
/* The function that holds @address, or NULL. Fastest when asked in rising order. */
struct function *binary_function_at(struct binary *binary, uint64_t address);
/* The name to show: see symbol_display_name(). */
const char *function_name(struct function *function);
/* The function as patterns see it, when its file is at @path. @binary may be NULL. */
struct candidate function_candidate(struct binary *binary, const struct function *function,
                                    const char *path);
/*
 * Reads the names now, if they would be lost when the file is overwritten. In a @hurry their table
 * is only copied, and the first search takes the time.
 */
void binary_keep_names(struct binary *binary, bool hurry);

/* As `table` or `cache+40`, allocated; NULL if no symbol covers @address. */
char *binary_variable_name(struct binary *binary, uint64_t address);

/* False if neither the file nor its separate debug file has a line for @address. */
bool binary_source_line(struct binary *binary, uint64_t address, struct source_line *source);

/*
 * Whether the function with an entry site at @site, or without one and starting there, would behave
 * differently if its return address were replaced. The first call examines the whole file; later
 * ones are a look-up.
 */
bool binary_needs_return_address(struct binary *binary, uint64_t site);
/* The compiler option that makes nearly every function need it, or NULL. */
const char *binary_untimed_by_option(struct binary *binary);

#endif
