/*
 * Pointing sites, thunks and nodes where they should lead.
 *
 * The changes of one batch appear in any order, and a mix of old and new links between nodes could
 * be a cycle, or lead to a node that is not ready. So relinking takes two batches. The first cuts:
 * each link that is to change goes to the gate, which leaves a part of the new shape. The second
 * completes that shape. If it fails, the site has only become slower.
 */
#include "base/string.h"
#include "promote/internal.h"
#include "text/text.h"

enum link_pass {
	PASS_CUT,
	PASS_JOIN
};

struct linker {
	struct promoter *promoter;
	enum link_pass pass;
	const uint8_t *miss; /* where the current site's nodes end */
};

/* Under the lock. A miss may come on a small stack, so these are not kept there. */
static struct text_batch batch;
static struct text_change batch_room[128];
static struct cell *nodes[LATENT_PROMOTE_MAX_SLOTS];

static void begin(unsigned flags)
{
	text_batch_init_in(&batch, flags, batch_room, ARRAY_SIZE(batch_room));
}

static int commit(void)
{
	int error = text_batch_commit(&batch);

	text_batch_free(&batch);
	return error;
}

/* A debugger's breakpoint is no branch, and is left alone. */
static void queue_branch(uint8_t *at, const void *to)
{
	size_t length = arch_link_length(at);
	uint8_t code[ARCH_LINK_MAX];

	if (length && arch_link_target(at) != to && arch_link_retarget(code, at, to))
		text_batch_queue(&batch, at, at, code, length);
}

static void queue_link(const struct linker *linker, struct cell *from, unsigned side,
                       const struct cell *to)
{
	struct arch_stub stub = cell_stub(linker->promoter, from);
	uint8_t *link = arch_node_link(&stub, side);
	const uint8_t *wanted = linker->miss;

	if (to) {
		stub = cell_stub(linker->promoter, to);
		wanted = arch_node_inner_entry(&stub);
	}
	if (arch_link_target(link) != wanted)
		queue_branch(link, linker->pass == PASS_CUT ? linker->miss : wanted);
}

static void queue_counter(const struct promoter *promoter, struct cell *node)
{
	struct arch_stub stub = cell_stub(promoter, node);
	uint8_t *at = arch_node_counter(&stub), code[ARCH_COUNTER_SIZE];

	arch_make_counter(code, at, promote_settings.counting ? (void *)&node->node.hits : NULL);
	if (!bytes_equal(at, code, sizeof(code)))
		text_batch_queue(&batch, at, at, code, sizeof(code));
}

/* However its targets vary, a chain mispredicts about once. A tree may do so at every level. */
static struct cell *queue_chain(const struct linker *linker, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (unsigned side = 0; side <= nodes[i]->keeps_flags; side++)
			queue_link(linker, nodes[i], side, i + 1 < count ? nodes[i + 1] : NULL);
	return count ? nodes[0] : NULL;
}

static void sort_by_target(size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct cell *node = nodes[i];
		size_t at = i;

		for (; at && nodes[at - 1]->node.target > node->node.target; at--)
			nodes[at] = nodes[at - 1];
		nodes[at] = node;
	}
}

/* The root halves the weight, so busy targets lie near it and the depth is logarithmic. */
static struct cell *queue_tree(const struct linker *linker, size_t low, size_t high)
{
	uint64_t total = 0;
	size_t root = low;

	if (low == high)
		return NULL;
	for (size_t i = low; i < high; i++)
		total += nodes[i]->node.weight + 1;
	for (uint64_t below = nodes[low]->node.weight + 1; 2 * below < total;)
		below += nodes[++root]->node.weight + 1;

	queue_link(linker, nodes[root], 0, queue_tree(linker, low, root));
	queue_link(linker, nodes[root], 1, queue_tree(linker, root + 1, high));
	return nodes[root];
}

static void queue_site(struct linker *linker, const struct branch *branch)
{
	struct promoter *promoter = linker->promoter;
	struct arch_stub stub = cell_stub(promoter, branch->gate);
	size_t count = branch_promoted(branch, nodes);
	const void *entry = arch_gate_entry(&stub);
	struct cell *root;

	linker->miss = arch_gate_inner_entry(&stub);
	if (branch->is_goto) {
		sort_by_target(count);
		root = queue_tree(linker, 0, count);
	} else {
		root = queue_chain(linker, count);
	}
	if (linker->pass == PASS_CUT)
		return;

	for (size_t i = 0; i < count; i++)
		queue_counter(promoter, nodes[i]);
	if (root) {
		stub = cell_stub(promoter, root);
		entry = arch_node_entry(&stub);
	}
	queue_branch(branch_site(promoter, branch), entry);
}

static int run_pass(struct promoter *promoter, enum link_pass pass, unsigned flags)
{
	struct linker linker = { promoter, pass, NULL };

	begin(flags);
	for (size_t word = 0; word < BITMAP_WORDS(promoter->count); word++)
		for (uint64_t bits = promoter->stale[word]; bits; bits &= bits - 1)
			queue_site(&linker, lowest_branch(promoter, word, bits));
	return commit();
}

static void mark_linked(struct promoter *promoter)
{
	for (size_t word = 0; word < BITMAP_WORDS(promoter->count); word++)
		for (uint64_t *bits = &promoter->stale[word]; *bits; *bits &= *bits - 1)
			for_each_node(node, lowest_branch(promoter, word, *bits))
				node->node.linked = node->node.promoted;
}

/* A new node's links always change in the first pass, which so shows its code to every core. */
int link_stale(struct promoter *promoter, unsigned flags)
{
	int error = cells_write(promoter);

	if (!error)
		error = run_pass(promoter, PASS_CUT, flags);
	if (!error)
		error = run_pass(promoter, PASS_JOIN, flags);
	if (!error)
		mark_linked(promoter);
	return error;
}

static int write_gates(struct promoter *promoter, unsigned flags)
{
	int error = cells_write(promoter);

	return error || (flags & TEXT_QUIESCENT) ? error : text_sync_cores();
}

/* A thunk is aligned, so its NOP changes by one store, and the flags need not be dead there. */
int link_thunks(struct promoter *promoter, unsigned flags)
{
	int error = write_gates(promoter, flags);

	if (error)
		return error;
	begin(flags);
	for (size_t reg = 0; reg < THUNK_COUNT; reg++) {
		uint8_t *thunk = promoter->thunks + reg * THUNK_SIZE, code[ARCH_BRANCH_SIZE];

		if (!promoter->thunk_gates[reg] || arch_is_breakpoint(thunk))
			continue;

		struct arch_stub gate = cell_stub(promoter, promoter->thunk_gates[reg]);

		arch_make_jump(code, thunk, arch_gate_entry(&gate));
		text_batch_queue(&batch, thunk, thunk, code, sizeof(code));
	}
	return commit();
}

static void add_jump_gates(struct promoter *promoter)
{
	for (size_t i = 0; i < promoter->count; i++) {
		const uint8_t *site = offset_target(&promoter->entries[i].site);
		unsigned reg = entry_register(promoter, &promoter->entries[i]);

		if (reg < THUNK_COUNT && !arch_is_call(site) && arch_link_length(site) &&
		    arch_link_target(site) == offset_target(&promoter->entries[i].to))
			cell_add_gate(promoter, &promoter->branches[i], reg, true);
	}
}

int link_wake(struct promoter *promoter, unsigned flags)
{
	if (!promoter->has_jump_gates)
		add_jump_gates(promoter);
	promoter->has_jump_gates = true;

	int error = write_gates(promoter, flags);

	if (error)
		return error;
	begin(flags);
	for (struct cell *cell = promoter->cells; cell < promoter->cells + promoter->cells_used;
	     cell++) {
		if (!cell->is_gate || !cell->gate.branch)
			continue;

		struct arch_stub gate = cell_stub(promoter, cell);

		queue_branch(branch_site(promoter, cell->gate.branch), arch_gate_entry(&gate));
	}
	error = commit();
	promoter->awake = !error;
	return error;
}
