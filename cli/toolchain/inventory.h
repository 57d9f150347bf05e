/* What can be patched in a module: the rows of `latent list`. */
#ifndef CLI_TOOLCHAIN_INVENTORY_H
#define CLI_TOOLCHAIN_INVENTORY_H

#include "cli/symbols/binary.h"
#include "heap/memory.h"

/* The strings last as long as the binary, but for @name, which the inventory frees. */
struct inventory_item {
	const char *kind; /* "function", "key", "call", "tracepoint" or "probe" */
	char *name;
	const char *symbol;              /* or NULL */
	const struct function *function; /* or NULL */
	uint64_t address; /* in the file: of the site, or of the struct latent_item */
	const char *state;
	const char *remark; /* or NULL */
	struct binary *binary;
	bool is_plain; /* a function without a site, at its own address */
	bool is_probe;
	int8_t lead; /* from there to where it is patched */
};

/* The state of a function that is left alone. The remark says why. */
#define STATE_NEVER "never"

typedef ARRAY(struct inventory_item) inventory;

/* Appends every item of @binary, in the state that it has in the file. If it has no sites, its
 * functions count only with @even_plain. */
void inventory_add(inventory *items, struct binary *binary, bool even_plain);
void inventory_free(inventory *items);

/* The file that an operand names: a path, or else a command in PATH. Allocated. */
char *inspect_operand(const char *operand);

#endif
