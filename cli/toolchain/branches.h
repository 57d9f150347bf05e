/* A linked file's direct branches to retpoline thunks and to static calls' trampolines. */
#ifndef CLI_TOOLCHAIN_BRANCHES_H
#define CLI_TOOLCHAIN_BRANCHES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "heap/memory.h"

/* The generated object puts this symbol in .text, and its table counts from there. */
#define BRANCHES_ANCHOR "__latent_branches_anchor"
#define THUNKS_SYMBOL "__latent_thunks"

struct linked_branch {
	int64_t site, to; /* from the anchor */
	uint32_t function_size;
	bool to_thunk;
	bool is_call;
};

typedef ARRAY(struct linked_branch) branch_array;

/* What a CPU with retpolines has to say about them. */
struct branch_target {
	const char *gcc_flag, *clang_flag; /* for external thunks */
	/*
	 * If a relocation of this @type at @field belongs to a direct branch, fills in @branch's
	 * `site`, `to` and `is_call`, counting from @field. @before bytes precede the field.
	 */
	bool (*decode)(unsigned type, const uint8_t *field, size_t before,
	               struct linked_branch *branch);
	/* Writes the thunks, .Lbridge, .Lhandler, and @cell_count cells at .Lcells. */
	void (*write_thunks)(FILE *out, size_t cell_count);
};

extern const struct branch_target branch_target_x86_64;

/* What goes into the generated object. */
struct branch_table {
	const struct branch_target *target;
	bool promote; /* the thunks too */
	branch_array branches;
};

/*
 * Fills the table, in order of address, from a file that was linked with the generated object and
 * with --emit-relocs. Returns false if @path is no such file.
 */
bool branches_find(const char *path, struct branch_table *table);

#endif
