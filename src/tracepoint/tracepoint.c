/*
 * A tracepoint's probes are a list that threads walk inside a grace section. While there is only
 * one, `direct` points to it, and threads pass its data to the static call instead.
 *
 * The data and the call are read at different moments, so a thread that read `direct` long ago may
 * yet enter the call. The call is therefore retargeted only when a grace period has passed since
 * `direct` was last cleared. Until then the list serves, which is slower and always right.
 */
#include "tracepoint/tracepoint.h"

#include <errno.h>

#include "base/forward.h"
#include "base/memory.h"
#include "call/call.h"
#include "common/macros.h"
#include "grace/grace.h"
#include "key/key.h"

_Static_assert(offsetof(struct latent_tracepoint, key) == 0, "sites and tools take it for a key");
_Static_assert(sizeof(struct latent_key) == LATENT_TRACEPOINT_CALL_OFFSET, "for the trampoline");
_Static_assert(sizeof(struct tracepoint_state) <= sizeof(((struct latent_tracepoint *)0)->state),
               "programs allocate it");

/* Pairs with LATENT_LOAD() in latent/tracepoint.h. */
#define publish(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)

struct registered_probe {
	struct latent_probe public;
	int priority;
	struct grace_node retired;
};

struct probe_request {
	struct latent_tracepoint *tracepoint;
	latent_function function;
	void *data;
	int priority;
	uint64_t withdrawals;
};

/* Guarded by the patching lock, like every change to a tracepoint. */
static struct pool probes = { .size = sizeof(struct registered_probe) };
static struct grace_list retired;

static struct registered_probe *probe_of(struct latent_probe *public)
{
	return container_of(public, struct registered_probe, public);
}

static void release_probe(struct grace_node *node)
{
	pool_free(&probes, container_of(node, struct registered_probe, retired));
}

static void withdraw_direct(struct latent_tracepoint *tracepoint)
{
	if (!tracepoint->direct)
		return;
	publish(&tracepoint->direct, NULL);
	tracepoint_state(tracepoint)->withdrawals++;
}

static void offer_direct(struct latent_tracepoint *tracepoint)
{
	const struct tracepoint_state *state = tracepoint_state(tracepoint);
	struct latent_probe *only = tracepoint->first;

	if (!only || only->next)
		return;
	if (tracepoint->call.target != only->function &&
	    (state->waited != state->withdrawals ||
	     call_retarget(&tracepoint->call, only->function)))
		return;
	publish(&tracepoint->direct, only);
}

/* The link that leads to the probe, or the one that ends the list. */
static struct latent_probe **find_probe(const struct probe_request *request)
{
	struct latent_probe **link = &request->tracepoint->first;

	while (*link && ((*link)->function != request->function || (*link)->data != request->data))
		link = &(*link)->next;
	return link;
}

static int run_add(void *arg)
{
	const struct probe_request *request = arg;
	struct latent_tracepoint *tracepoint = request->tracepoint;
	struct latent_probe **link = &tracepoint->first;

	if (*find_probe(request))
		return -EEXIST;

	struct registered_probe *probe = pool_alloc(&probes);
	int err = probe ? key_get(&tracepoint->key) : -ENOMEM;

	if (err) {
		if (probe)
			pool_free(&probes, probe);
		return err;
	}
	while (*link && probe_of(*link)->priority >= request->priority)
		link = &(*link)->next;
	probe->public = (struct latent_probe){ *link, request->function, request->data };
	probe->priority = request->priority;
	publish(link, &probe->public);
	withdraw_direct(tracepoint);
	offer_direct(tracepoint);
	return 0;
}

int latent_tracepoint_add(struct latent_tracepoint *tracepoint, latent_function probe, void *data,
                          int priority)
{
	FORWARD(latent_tracepoint_add, tracepoint, probe, data, priority);
	if (!tracepoint || !probe)
		return -EINVAL;
	grace_prepare();
	return module_run(run_add, &(struct probe_request){ tracepoint, probe, data, priority, 0 });
}

static int run_remove(void *arg)
{
	struct probe_request *request = arg;
	struct latent_tracepoint *tracepoint = request->tracepoint;
	struct latent_probe **link = find_probe(request), *probe = *link;

	if (!probe)
		return -ENOENT;
	withdraw_direct(tracepoint);
	publish(link, probe->next);
	/* The caller may be a probe whose walk, which nobody waits for, has yet to come here. */
	publish(&probe->function, NULL);
	grace_retire(&retired, &probe_of(probe)->retired, tracepoint);
	request->withdrawals = tracepoint_state(tracepoint)->withdrawals;
	/* If the sites cannot be patched they stay on, and find no probe. */
	key_put(&tracepoint->key);
	return 0;
}

static int run_after_wait(void *arg)
{
	const struct probe_request *request = arg;
	struct tracepoint_state *state = tracepoint_state(request->tracepoint);

	state->waited = max(state->waited, request->withdrawals);
	offer_direct(request->tracepoint);
	grace_collect(&retired, release_probe);
	return 0;
}

int latent_tracepoint_remove(struct latent_tracepoint *tracepoint, latent_function probe,
                             void *data)
{
	FORWARD(latent_tracepoint_remove, tracepoint, probe, data);

	struct probe_request request = { .tracepoint = tracepoint,
		                         .function = probe,
		                         .data = data };
	int err = tracepoint && probe ? module_run(run_remove, &request) : -EINVAL;

	if (!err)
		err = grace_wait(tracepoint);
	return err ? err : module_run(run_after_wait, &request);
}

int tracepoint_set_sink(struct latent_tracepoint *tracepoint, latent_sink_fn *sink)
{
	bool had_one = tracepoint->sink;
	int err = sink && !had_one ? key_get(&tracepoint->key) : 0;

	if (err)
		return err;
	publish(&tracepoint->sink, sink);
	return had_one && !sink ? key_put(&tracepoint->key) : 0;
}
