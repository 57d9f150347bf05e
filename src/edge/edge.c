#include "edge/edge.h"

#include <errno.h>
#include <stdatomic.h>

#include "arch_edge.h"
#include "arch_text.h"
#include "base/memory.h"
#include "base/reserve.h"
#include "common/macros.h"
#include "edge/unwinder.h"
#include "module/module.h"
#include "text/code.h"
#include "text/space.h"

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

/* Assembly reads these. The last size is that of the code and the thunks together. */
struct edge *edges;
uintptr_t edge_thunks, edge_thunks_size;
uintptr_t edge_code_start, edge_code_size, edge_space_size;

/* An edge is whole before a release puts it at the head of its chain. */
static _Atomic uint32_t *edge_buckets;
static _Atomic bool stuck; /* so that a refused mapping is not asked for at every call */
static _Atomic uint32_t edge_count = 1;
static _Atomic uint32_t thunk_count;

/* While the buckets are a reserve, all edges are in one chain. */
static bool index_dropped, index_needed;
static uint32_t unindexed;

uint32_t edge_limit(void)
{
	return (uint32_t)(edge_thunks_size / THUNK_SIZE);
}

static uintptr_t thunk_address(uint32_t number)
{
	return edge_thunks + (uintptr_t)number * THUNK_SIZE;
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
	const size_t size = (size_t)THUNK_LOT * THUNK_SIZE;
	void *thunks = (void *)thunk_address(first);
	int error = reserve_claim(&edges[first], THUNK_LOT * sizeof(*edges), &edges[edge_limit()]);

	reserve_skip(thunks, size, space_get()->end);
	if (!error)
		error = code_map_fill(thunks, size, write_thunks, &first);
	if (!error)
		atomic_compare_exchange_strong(&thunk_count, &first, first + THUNK_LOT);
	return error;
}

static uint32_t new_number(void)
{
	uint32_t number = edge_count;

	do {
		uint32_t ready = thunk_count;

		if (number >= ready && (ready == edge_limit() || stuck))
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

static uint32_t hash_of(uintptr_t body, uintptr_t return_address)
{
	return (uint32_t)(return_address + 2 * body) * EDGE_HASH_FACTOR >> (32 - EDGE_HASH_BITS);
}

struct edge *edge_find(const struct edge_client *client, uintptr_t body, uintptr_t return_address)
{
	return find(edge_buckets[hash_of(body, return_address)], client, body, return_address);
}

struct edge *edge_get(const struct edge_client *client, uintptr_t body, uintptr_t return_address)
{
	uint32_t hash = hash_of(body, return_address);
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
	return thunk_address(edge_number(edge));
}

uint32_t edge_number(const struct edge *edge)
{
	return (uint32_t)(edge - edges);
}

struct edge *edge_by_number(uint32_t number)
{
	return &edges[number];
}

uintptr_t edge_as_thunk(uintptr_t address)
{
#if EDGE_CODE_SIZE
	uintptr_t offset = address % EDGE_CODE_SIZE - EDGE_CODE_CALL;

	if (address - edge_code_start < edge_code_size)
		return offset < THUNK_PUSHED ? edge_thunk(edge_at(address)) + offset : 0;
#endif
	return address;
}

struct edge *edge_at(uintptr_t address)
{
	uintptr_t offset = address - edge_thunks;

#if EDGE_CODE_SIZE
	if (address - edge_code_start < edge_code_size)
		return *(struct edge **)align_down(address, EDGE_CODE_SIZE);
#endif
	return offset < edge_thunks_size ? &edges[offset / THUNK_SIZE] : NULL;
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

/* Under a limit on address space, there may be room for fewer edges than thunks. */
static int reserve_edges(struct space *space)
{
	for (size_t limit = (size_t)(space->end - space->thunks) / THUNK_SIZE; limit >= THUNK_LOT;
	     limit /= 2) {
		size_t size = EDGE_BUCKET_BYTES + limit * sizeof(struct edge);
		uint8_t *memory = code_reserve_data(space->thunks, size);

		if (!memory)
			continue;
		if (reserve_claim(memory, EDGE_BUCKET_BYTES, memory + size)) {
			code_free(memory, size);
			break;
		}
		space->personality = (void (*)(void))edge_personality;
		edge_buckets = (void *)memory;
		edges = (void *)(memory + EDGE_BUCKET_BYTES);
		edge_thunks = (uintptr_t)space->thunks;
		edge_thunks_size = limit * THUNK_SIZE;
		edge_code_start = (uintptr_t)space->code;
		edge_code_size = edge_thunks - edge_code_start;
		edge_space_size = edge_code_size + edge_thunks_size;
		return 0;
	}
	return -ENOMEM;
}

static void move_first(uint32_t *from, uint32_t *to)
{
	uint32_t number = *from;

	*from = edges[number].next;
	edges[number].next = *to;
	*to = number;
}

void edge_drop_index(void)
{
	uint32_t *buckets = (uint32_t *)edge_buckets;

	if (!edges || index_dropped || index_needed)
		return;
	for (size_t i = 0; i < 1U << EDGE_HASH_BITS; i++)
		while (buckets[i])
			move_first(&buckets[i], &unindexed);
	reserve_hold(buckets, EDGE_BUCKET_BYTES);
	index_dropped = true;
}

static int restore_index(void)
{
	uint32_t *buckets = (uint32_t *)edge_buckets;

	if (reserve_claim(buckets, EDGE_BUCKET_BYTES, edges))
		return -ENOMEM;
	while (unindexed) {
		const struct edge *edge = &edges[unindexed];

		move_first(&unindexed, &buckets[hash_of(edge->body, edge->return_address)]);
	}
	index_dropped = false;
	return 0;
}

int edge_prepare(void)
{
	static struct module_watcher watcher = { .removed = module_removed };

	if (!arch_edges_work())
		return -ENOTSUP;
	if (!edges) {
		if (reserve_edges(space_get()))
			return -ENOMEM;
		module_watch(&watcher);
	}
	if (index_dropped && restore_index())
		return -ENOMEM;
	stuck = false;
	return thunk_count ? 0 : add_thunks(0);
}

int edge_prepare_for_good(void)
{
	index_needed = true;
	return edge_prepare();
}
