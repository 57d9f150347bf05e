/*
 * Edges: seeing a function return, with no state per call.
 *
 * An edge is a function together with one of its return addresses. Each has a thunk, which never
 * changes. A client takes the return address off the stack and jumps to the thunk; the thunk calls
 * the function, puts the return address back, and jumps to the client's exit routine. So the stack
 * keeps its layout, and longjmp, coroutines and vfork need no care. One FDE covers all thunks, and
 * its personality routine tells the client of calls that are unwound.
 *
 * Edges are never freed, since a thunk's address may lie on any stack. Assembly includes this file;
 * arch_edge.h has the macros that find and enter an edge.
 */
#ifndef EDGE_EDGE_H
#define EDGE_EDGE_H

#define EDGE_HASH_BITS 17
#define EDGE_BUCKET_BYTES (4 << EDGE_HASH_BITS) /* they lie before the edges */
#define EDGE_HASH_FACTOR 0x61c88647

#define EDGE_RETURN 0
#define EDGE_BODY 8
#define EDGE_EXIT 16
#define EDGE_NEXT 24
#define EDGE_TAG 28
#define EDGE_TARGET 32
#define EDGE_SIZE 48

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct edge;

struct edge_client {
	/* Where the thunk goes after the function has returned; see arch_edge.h. */
	void (*exit)(void);
	/* What the thunk calls. NULL stands for the function's body. */
	void (*target)(void);
	/* A throw or a cancellation leaves the call whose return address was at @sp. */
	void (*unwind)(struct edge *edge, uintptr_t sp);
};

struct edge {
	uintptr_t return_address; /* these three are the key */
	uintptr_t body;
	void (*exit)(void);
	uint32_t next; /* in the hash chain; edge 0 ends it */
	/* The client's. It is 0 at first, and again once the function or its caller is unloaded. */
	_Atomic uint32_t tag;
	uintptr_t target;
	const struct edge_client *client;
};

/* Prepares the pool. Call it inside module_run(), before any site uses edges. */
int edge_prepare(void);

/*
 * Gives back the memory by which edges are found, until the next edge_prepare(). The caller vouches
 * that no thread of the recorder's can look for one meanwhile. Their thunks go on working.
 */
void edge_drop_index(void);

/* As edge_prepare(), for a client that may look for edges at any time from now on. */
int edge_prepare_for_good(void);

/*
 * Finds or makes an edge; NULL when the pool is full or cannot grow. It takes no lock, uses little
 * stack, and may be interrupted or abandoned anywhere.
 */
struct edge *edge_get(const struct edge_client *client, uintptr_t body, uintptr_t return_address);
/* The same, but NULL if there is none yet. */
struct edge *edge_find(const struct edge_client *client, uintptr_t body, uintptr_t return_address);

/* How many there can be, once the pool is prepared. */
uint32_t edge_limit(void);

uintptr_t edge_thunk(const struct edge *edge);
uint32_t edge_number(const struct edge *edge);
struct edge *edge_by_number(uint32_t number);

/* The room before the thunks, where a client may put code that stands in for one: arch_edge.h. */
extern uintptr_t edge_code_start, edge_code_size;

/* The place in a thunk that @address is or stands for. 0 in such code before and after the call. */
uintptr_t edge_as_thunk(uintptr_t address);

/* The edge whose thunk or code holds @address, or NULL. A return address there means a tail call.
 */
struct edge *edge_at(uintptr_t address);

/* @return_address itself or, if it lies in a thunk, the program's address behind it. */
uintptr_t edge_caller(uintptr_t return_address);

/* These addresses may come to mean other code. Their edges stay right, but not their tags. */
void edge_forget(uintptr_t start, size_t size);

/* Sets the tags of @client's edges to 0. */
void edge_clear_tags(const struct edge_client *client);
#endif

#endif
