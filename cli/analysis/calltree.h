/*
 * The merged call tree: a node for each distinct path of functions, over all threads.
 *
 * A recursive program can have about as many paths as calls, so the tree has a budget. When that
 * is spent, the lighter paths are merged into "[rare callees]" of their callers.
 */
#ifndef CLI_ANALYSIS_CALLTREE_H
#define CLI_ANALYSIS_CALLTREE_H

#include "cli/base/options.h"
#include "trace/read/trace.h"

#define CALLTREE_DEFAULT_PATHS 500000

/* Node 0 is the root, which has no function. As a link, 0 also means "none". */
#define CALLTREE_ROOT 0U

/* What a node has for a function's index if it stands for several. */
#define CALLTREE_RARE UINT32_MAX
#define CALLTREE_FORKED (UINT32_MAX - 1) /* above the calls that children have inherited */
#define CALLTREE_DEEPER (UINT32_MAX - 2)

struct calltree_node {
	uint32_t function;
	uint32_t parent; /* always an earlier node */
	/* Once finished: the callees, by falling total time. */
	uint32_t child, sibling;
	uint64_t calls; /* untimed ones too */
	uint64_t untimed;
	uint64_t total_ns; /* the sum of self_ns from here down: a suspended stack gains none */
	uint64_t self_ns;
	uint64_t overhead_ns; /* the cost of recording, which was taken out of self_ns */
	uint64_t off_cpu_ns;  /* of self_ns */
};

struct calltree {
	ARRAY(struct calltree_node) nodes;
	uint64_t overhead_ns; /* of all of them */
	/* The rest is private. */
	bool pruned;
	uint64_t budget;
	uint32_t *buckets; /* nodes by parent and function, with linear probing */
	size_t bucket_mask;
	ARRAY(uint32_t) tops;       /* the innermost open node, by stack slot */
	ARRAY(uint64_t) unfinished; /* by function: calls that a later trace may go on with */
};

/* The option --max-paths, for a group whose structure is one uint64_t. */
extern const struct option_spec calltree_options[];

/* Builds a finished tree of up to about @paths nodes (0: the default). Returns as trace_read(). */
int calltree_read(struct calltree *tree, struct trace *trace, const struct trace_filter *filter,
                  uint64_t paths);
void calltree_free(struct calltree *tree);

/*
 * Lists the functions below @depth side by side under one "[deeper]", for formats that spell out
 * every path. Returns whether there were any.
 */
bool calltree_flatten(struct calltree *tree, uint32_t depth);

const char *calltree_name(const struct trace *trace, uint32_t function);

/*
 * The node after @node, depth first, or 0 at the end; its callees are passed over unless
 * @descend. Keeps *@depth, which is 0 at the root, up to date.
 */
uint32_t calltree_next(const struct calltree *tree, uint32_t node, bool descend, uint32_t *depth);

#endif
