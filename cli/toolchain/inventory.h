/* What can be patched in a module: the rows of `latent list`. */
#ifndef CLI_TOOLCHAIN_INVENTORY_H
#define CLI_TOOLCHAIN_INVENTORY_H

#include "cli/symbols/binary.h"
#include "heap/memory.h"

/* The strings last as long as the binary, but for @name, which the inventory frees. */
struct item {
	const char *kind; /* "function", "key", "call" or "tracepoint" */
	char *name;
	const char *symbol;              /* or NULL */
	const struct function *function; /* or NULL */
	uint64_t address; /* in the file: of the site, or of the struct latent_item */
	const char *state;
	const char *remark; /* or NULL */
	struct binary *binary;
};

typedef ARRAY(struct item) inventory;

/* Appends every item of @binary, in the state that it has in the file. */
void inventory_add(inventory *items, struct binary *binary);
void inventory_free(inventory *items);

/* The file that an operand names: a path, or else a command in PATH. Allocated. */
char *inspect_operand(const char *operand);

#endif
