#include "edge/edge.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "arch_edge.h"
#include "arch_text.h"
#include "base/memory.h"
#include "base/sys.h"
#include "common/macros.h"
#include "edge/unwinder.h"
#include "module/module.h"
#include "text/code.h"

_Static_assert(offsetof(struct edge, return_address) == EDGE_RETURN &&
                       offsetof(struct edge, body) == EDGE_BODY &&
                       offsetof(struct edge, exit) == EDGE_EXIT &&
                       offsetof(struct edge, next) == EDGE_NEXT &&
                       offsetof(struct edge, tag) == EDGE_TAG &&
                       offsetof(struct edge, target) == EDGE_TARGET &&
                       sizeof(struct edge) == EDGE_SIZE,
               "for assembly");

/* Thunks are written this many at a time. The first lot is there before a sandbox can forbid it. */
#define THUNK_LOT 8192U

/* Assembly reads these two. An edge is whole before a release puts it at the head of its chain. */
struct edge *edges;
_Atomic uint32_t edge_buckets[1 << EDGE_HASH_BITS];

static _Atomic uint32_t edge_count = 1;
static _Atomic uint32_t thunk_count;

static uintptr_t thunk_address(uint32_t number)
{
	return (uintptr_t)edge_pool + (uintptr_t)number * THUNK_SIZE;
}

static void write_thunks(void *draft, size_t size, void *data)
{
	uint32_t first = *(const uint32_t *)data;

	memory_populate(draft, size);
	for (uint32_t i = 0; i < THUNK_LOT; i++)
		arch_edge_thunk((uint8_t *)draft + i * THUNK_SIZE, thunk_address(first + i),
		                &edges[first + i], first + i);
}

/* Threads that race here map the same bytes, and a mapping is replaced atomically. */
static int add_thunks(uint32_t first)
{
	int error = (int)sys(mprotect, &edges[first], THUNK_LOT * sizeof(*edges),
	                     PROT_READ | PROT_WRITE);

	if (!error)
		error = code_map_fill((void *)thunk_address(first), (size_t)THUNK_LOT * THUNK_SIZE,
		                      write_thunks, &first);
	if (!error)
		atomic_compare_exchange_strong(&thunk_count, &first, first + THUNK_LOT);
	return error;
}

static uint32_t new_number(void)
{
	static _Atomic bool stuck; /* so that a refused mapping is not asked for at every call */
	uint32_t number = edge_count;

	do {
		uint32_t ready = thunk_count;

		if (number >= ready && (ready == EDGE_LIMIT || stuck))
			return 0;
		if (number >= ready && add_thunks(ready)) {
			stuck = true;
			return 0;
		}
	} while (!atomic_compare_exchange_weak(&edge_count, &number, number + 1));
	return number;
}

static struct edge *find(uint32_t number, const struct edge_client *client, uintptr_t body,
                         uintptr_t return_address)
{
	for (; number; number = edges[number].next) {
		struct edge *edge = &edges[number];

		if (edge->return_address == return_address && edge->body == body &&
		    edge->exit == client->exit)
			return edge;
	}
	return NULL;
}

struct edge *edge_get(const struct edge_client *client, uintptr_t body, uintptr_t return_address)
{
	uint32_t hash =
		(uint32_t)(return_address + 2 * body) * EDGE_HASH_FACTOR >> (32 - EDGE_HASH_BITS);
	uint32_t head = edge_buckets[hash], number;
	struct edge *edge = find(head, client, body, return_address), *rival;

	if (edge)
		return edge;
	number = new_number();
	if (!number)
		return NULL;
	edge = &edges[number];
	edge->return_address = return_address;
	edge->body = body;
	edge->exit = client->exit;
	edge->target = client->target ? (uintptr_t)client->target : body;
	edge->client = client;
	edge->next = head;
	while (!atomic_compare_exchange_strong(&edge_buckets[hash], &edge->next, number)) {
		rival = find(edge->next, client, body, return_address);
		if (rival)
			return rival;
	}
	return edge;
}

uintptr_t edge_thunk(const struct edge *edge)
{
	return thunk_address((uint32_t)(edge - edges));
}

struct edge *edge_at(uintptr_t address)
{
	uintptr_t number = (address - (uintptr_t)edge_pool) / THUNK_SIZE;

	return number < EDGE_LIMIT ? &edges[number] : NULL;
}

uintptr_t edge_caller(uintptr_t return_address)
{
	const struct edge *edge;

	while ((edge = edge_at(return_address)))
		return_address = edge->return_address;
	return return_address;
}

void edge_clear_tags(const struct edge_client *client)
{
	for (uint32_t number = 1; number < edge_count; number++)
		if (edges[number].client == client)
			edges[number].tag = 0;
}

void edge_forget(uintptr_t start, size_t size)
{
	for (uint32_t number = 1; number < edge_count; number++) {
		struct edge *edge = &edges[number];

		if (edge->body - start < size || edge->return_address - start < size)
			edge->tag = 0;
	}
}

static void module_removed(struct module *module)
{
	edge_forget(module->start, module->end - module->start);
	unwinder_forget();
}

void edge_set_aside(void)
{
	memory_set_aside(edge_pool, (size_t)EDGE_LIMIT * THUNK_SIZE);
}

bool edge_is_spare(uintptr_t address)
{
	uintptr_t thunk = (address - (uintptr_t)edge_pool) / THUNK_SIZE;
	uintptr_t edge = (address - (uintptr_t)edges) / sizeof(*edges);

	return (thunk >= thunk_count && thunk < EDGE_LIMIT) ||
	       (edges && edge >= thunk_count && edge < EDGE_LIMIT);
}

int edge_prepare(void)
{
	static struct module_watcher watcher = { .removed = module_removed };

	if (!arch_edges_work())
		return -ENOTSUP;
	if (!edges) {
		edges = code_alloc_data(edge_pool, EDGE_LIMIT * sizeof(struct edge));
		if (!edges)
			return -ENOMEM;
		memory_set_aside(edges, EDGE_LIMIT * sizeof(*edges));
		module_watch(&watcher);
	}
	return thunk_count ? 0 : add_thunks(0);
}
