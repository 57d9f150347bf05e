/*
 * Running a chain. All of this happens inside a guarded section, between a caller and its callee.
 *
 * A tail call reaches its function with a thunk for a return address. Giving it an edge of its own
 * takes no stack and lets both functions report the result, but a loop of tail calls would make
 * edges for ever. So only a few may pile up: then the calls beneath are ended, without a result,
 * and the new one takes their place.
 */
#include "common/macros.h"
#include "edge/edge.h"
#include "grace/thread.h"
#include "hook/frame.h"

#define TAIL_DEPTH_MAX 8
#define TAIL_EDGES_MAX (edge_limit() / 16)

static void ignore_unwind(struct edge *edge, uintptr_t sp)
{
	(void)edge, (void)sp;
}

static const struct edge_client hook_client = {
	.exit = arch_hook_exit,
	.target = arch_hook_resume,
	.unwind = ignore_unwind,
};

static _Atomic size_t tail_edges;

/* The barrier's partner is the membarrier in grace_wait() or grace_collect(). */
static inline void set_mark(uintptr_t *mark, const void *object)
{
	__atomic_store_n(mark, (uintptr_t)object, __ATOMIC_RELEASE);
	atomic_signal_fence(memory_order_seq_cst);
}

/* A chain outlives a detach, so each hook is marked and then asked whether it still stands. */
static inline void run_callback(struct latent_frame *frame, const struct latent_hook *hook,
                                latent_hook_fn *callback, uintptr_t *mark)
{
	set_mark(mark, hook);
	if (likely(callback && !atomic_load_explicit(&hook->detached, memory_order_relaxed)))
		callback(frame, hook->data);
}

void hook_leave(struct latent_frame *frame, void *data)
{
	const struct chain *chain = data;
	uintptr_t *mark = &grace_self()->guarded_inner;

	for (uint32_t i = chain->count; i--;)
		run_callback(frame, chain->hooks[i], chain->hooks[i]->on_exit, mark);
	set_mark(mark, NULL);
}

/* Moves the open section to @site's chain. */
static struct chain *guard_chain(struct site *site)
{
	struct chain *chain;

	do {
		chain = site->hooks;
		set_mark(&grace_self()->guarded, chain ? (void *)chain : site);
	} while (chain != site->hooks);
	return chain;
}

static void end_tail_caller(struct latent_frame *frame, struct edge *edge)
{
	struct site *callee = frame->site;
	uint32_t tag = edge->tag;
	struct chain *chain;

	frame->return_address = edge->return_address;
	if (edge->client != &hook_client) {
		edge->client->unwind(edge, arch_hook_site_stack(frame));
		return;
	}
	if (!tag)
		return;
	frame->site = arch_hook_site(edge, tag);
	frame->flags = LATENT_FRAME_EXIT | LATENT_FRAME_TAIL_CALL;
	chain = guard_chain(frame->site);
	if (chain)
		hook_leave(frame, chain);
	frame->flags = 0;
	frame->site = callee;
}

/* How many calls with exit callbacks will end when a function returns to @address. */
static unsigned tail_depth(uintptr_t address)
{
	unsigned depth = 0;

	for (struct edge *edge; (edge = edge_at(address)); address = edge->return_address)
		depth += edge->client == &hook_client;
	return depth;
}

static bool take_edge(struct latent_frame *frame, bool piled)
{
	struct site *site = frame->site;
	uint32_t tag = arch_hook_tag(site);
	struct edge *edge;

	if (site->needs_return_address || !tag)
		return false;
	edge = edge_get(&hook_client, site->body, frame->return_address);
	if (!edge)
		return false;
	/* The load of the tag acquires what the store of it, in any thread, has released. */
	if (unlikely(edge->tag != tag)) {
		arch_hook_bind(edge, site);
		edge->tag = tag;
		tail_edges += piled;
	}
	frame->thunk = edge_thunk(edge);
	return true;
}

/* Returns the site's chain, which may have changed. */
static struct chain *prepare_exit(struct latent_frame *frame, struct chain *chain)
{
	unsigned depth = tail_depth(frame->return_address);

	if (unlikely(depth) && (depth >= TAIL_DEPTH_MAX || tail_edges >= TAIL_EDGES_MAX)) {
		for (struct edge *edge; (edge = edge_at(frame->return_address));)
			end_tail_caller(frame, edge);
		depth = 0;
		chain = guard_chain(frame->site);
		if (!chain)
			return NULL;
	}
	if (take_edge(frame, depth))
		frame->diverted |= DIVERT_THUNK;
	else
		frame->flags |= LATENT_FRAME_NO_EXIT;
	return chain;
}

/* Runs the entry callbacks from @hook up to @end, of which there is at least one. */
static inline void run_entries(struct latent_frame *frame, struct latent_hook *const *hook,
                               struct latent_hook *const *end, uintptr_t *mark)
{
	do
		run_callback(frame, *hook, (*hook)->on_entry, mark);
	while (++hook < end);
	set_mark(mark, NULL);
}

void hook_enter_for_exit(struct latent_frame *frame, void *data)
{
	const struct chain *chain = prepare_exit(frame, data);

	if (chain)
		run_entries(frame, chain->hooks, chain->hooks + chain->count,
		            &grace_self()->guarded_inner);
}

/*
 * The last hook needs the chain no more, so it takes over the chain's mark, which the trampoline
 * will clear. That makes its callback a tail call.
 */
void hook_enter(struct latent_frame *frame, void *data)
{
	const struct chain *chain = data;
	struct latent_hook *const *end = chain->hooks + chain->count - 1;
	struct grace_thread *thread = grace_self();

	run_entries(frame, chain->hooks, end, &thread->guarded_inner);
	run_callback(frame, *end, (*end)->on_entry, &thread->guarded);
}
