/*
 * Sites, and who listens to each.
 *
 * A site is an address, the bytes that were there, and a body to go on to. Its source may be a
 * compiler's NOP, a branch into a library or a moved instruction. It holds those bytes or a branch
 * to a stub (route.h), and nothing else. The stub jumps through the site's ops word, so changing
 * the listener is one store to data:
 *
 *	site -> stub -> ops -> (hooks -> next ->) (recorder ->) body
 *
 * A routine reached through `ops` or `next` gets the site as arch_site.h describes. Everything here
 * is called inside module_run(). Assembly includes this file for the offsets.
 */
#ifndef SITE_SITE_H
#define SITE_SITE_H

#define SITE_OPS 0
#define SITE_NEXT 8
#define SITE_BODY 16
#define SITE_HOOKS 24
#define SITE_FUNCTION 32

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch_site.h"

struct module;
struct route;

typedef void site_routine(void);

#define SITE_FAR INT32_MIN

struct site {
	site_routine *_Atomic ops;  /* the hooks' routine, or else the same as @next */
	site_routine *_Atomic next; /* the recorder's routine, or else site_resume */
	uintptr_t body;
	union {
		void *_Atomic hooks; /* the hooks' own, and only a NOP has any */
		uintptr_t address;   /* if @from_body is SITE_FAR */
	};
	_Atomic uint32_t function;       /* the recorder's own */
	int32_t from_body;               /* to its address */
	uint8_t original[ARCH_SITE_MAX]; /* a NOP's are zero until it is first turned on */
	union {
		_Atomic uint8_t
			lead; /* the hooks' own: its offset in its function, or 0 if unknown */
		uint8_t span; /* how many bytes have been moved */
	};
	bool needs_return_address : 1; /* the hooks' own */
	bool hooked : 1;
	bool resting : 1; /* split, but kept joined since it was on, so no thread is inside */
	bool patched : 1;
	bool has_literal : 1; /* the route's own */
	bool has_shortcut : 1;
	bool dirty : 1;  /* changed since the last commit */
	bool queued : 1; /* to be turned on by this one */
};

#define SITE_HOP_SIZE 2

/* A short jump that leads to a site from @distance bytes after it, and is on whenever that is. */
struct site_hop {
	uint8_t distance; /* 0 if the site has none */
	uint8_t off[SITE_HOP_SIZE], on[SITE_HOP_SIZE];
};

/*
 * Code of the hooks' own, which a NOP jumps to in place of its stub. It runs @hooks and goes on to
 * the body. While that is NULL, it does what the stub would.
 */
struct site_shortcut {
	void *_Atomic hooks; /* @offered, or NULL while the recorder listens too */
	void *offered;
	struct site *site;
	const uint8_t *code;
	uint8_t form; /* the hooks' own */
	bool taken;   /* of a site's, one at most is */
};

/* Where sites come from. */
struct site_source {
	size_t size; /* of what changes at a site: all or the start of one instruction, unless
	                @spans */
	size_t stub_size;
	/* Encodes, into @code, the stub that will lie at @address. It may move the site's body. */
	void (*write_stub)(uint8_t *code, uintptr_t address, struct site *site);
	/* Encodes what @site holds while it is on, or returns false. NULL for a plain jump. */
	bool (*divert)(uint8_t *code, const struct site *site, const uint8_t *stub);
	const struct route *route; /* or NULL: each site has a stub of its own */
	bool is_own;               /* latent's own business, and never counted as passed over */
	/*
	 * A thread may be in the middle of a site. So a commit turns one on only if no thread can
	 * be, and never under SITE_NOWAIT. It does take note of a jump that the command has
	 * written.
	 */
	bool spans;
};

/* The compiler's. */
extern const struct site_source site_nops;

/* A table as it lies in the module. */
struct site_entries {
	const void *start;
	size_t count;
	bool plain; /* addresses, as opposed to self-relative offsets */
};

/* Sites of one module and source, sorted by address. It is freed after the module has been
 * unloaded. */
struct site_table {
	struct site_table *next;
	struct site_table *next_dirty; /* during a commit */
	struct site_table *sibling;    /* the module's next; the first is that of its NOPs */
	const struct site_source *source;
	struct module *module;
	struct site *sites;
	size_t count;
	struct site_entries unread;
	size_t site_bytes, warm_bytes;
	size_t dirty_first, dirty_end, dirty_count;
	uint8_t *stubs; /* made when the first site is turned on */
	size_t stub_bytes;
	uint8_t *far; /* the code of moved entries, or NULL */
	size_t far_bytes;
	struct site_hop *hops; /* by site, or NULL */
	struct site_shortcut *shortcuts;
	size_t shortcut_count;
	size_t uncopied; /* sites whose pages site_drop_copies() has seen since the last commit */
	uint32_t first_function; /* the recorder's own */
	bool plain;              /* from a section, not from a note */
	bool returns_examined;   /* the hooks' own */
	bool ever_hooked;        /* so edges and shortcuts may point to its sites */
	bool stubs_allocated;    /* as opposed to lying in reserved space */
};

#define for_each_site(site, table) \
	for (struct site *site = (table)->sites; site < (table)->sites + (table)->count; site++)

#define for_each_shortcut(each, table)                        \
	for (struct site_shortcut *each = (table)->shortcuts; \
	     each && each < (table)->shortcuts + (table)->shortcut_count; each++)

#define for_each_table(table, module) \
	for (struct site_table *table = (module)->state[MODULE_SITE]; table; table = table->sibling)

/* Goes on to the function's body. */
site_routine site_resume;

/* Reads @module's NOPs on first use. A module without any has an empty table. NULL: no memory. */
struct site_table *site_table_get(struct module *module);

/* Gives @module another table, with room for @count sites. NULL: no memory. */
struct site_table *site_table_add(struct module *module, const struct site_source *source,
                                  size_t count);

/*
 * @module's only table of @source, or NULL. If it has none, @fill may add up to @count sites to a
 * new one. That is left empty if their stubs cannot be made.
 */
struct site_table *site_table_of(struct module *module, const struct site_source *source,
                                 size_t count, void (*fill)(struct site_table *table));

/* Appends the site at @address, which is code of the module's, with the bytes that are there now.
 */
struct site *site_add(struct site_table *table, uintptr_t address, uintptr_t body);

/*
 * Faults in @bytes more, a multiple of the page size, of what that will fill.
 * False if none is left.
 */
bool site_table_warm(struct module *module, size_t bytes);

/* Makes the table's stubs now, which its first commit would do otherwise. */
int site_table_prepare(struct site_table *table);

/* Whether it is a plain build's, with sites that cannot be turned on under running threads. */
bool site_table_is_split(const struct site_table *table);

/* A NOP's is the function's, or just after its landing pad. */
static inline uintptr_t site_address(const struct site *site)
{
	return site->from_body == SITE_FAR ? site->address
	                                   : site->body + (uintptr_t)(intptr_t)site->from_body;
}

/* NULL if @site has none. */
static inline struct site_hop *site_hop(const struct site_table *table, const struct site *site)
{
	struct site_hop *hop = table->hops ? &table->hops[site - table->sites] : NULL;

	return hop && hop->distance ? hop : NULL;
}

static inline void site_move_body(struct site *site, uintptr_t body)
{
	uintptr_t address = site_address(site);
	intptr_t distance = (intptr_t)(address - body);

	site->from_body = distance == (int32_t)distance ? (int32_t)distance : SITE_FAR;
	if (site->from_body == SITE_FAR)
		site->address = address;
	site->body = body;
}

/* Five one-byte NOPs that are patched become one NOP when they are turned off. */
void site_stay_joined(struct site *site);

/* The last site at or before @address, or NULL. */
struct site *site_before(const struct site_table *table, uintptr_t address);

/*
 * Set or, with NULL, clear a listener. A site that is patched already obeys at once; the others
 * wait for site_commit(). Neither can fail.
 */
void site_set_hooks(struct site_table *table, struct site *site, site_routine *routine);
void site_set_recorders(struct site_table *table, struct site *first, size_t count,
                        site_routine *routine);

static inline void site_set_recorder(struct site_table *table, struct site *site,
                                     site_routine *routine)
{
	site_set_recorders(table, site, 1, routine);
}

/* Clears the recorder, in such a way that it can be set again under running threads. */
void site_rest(struct site_table *table, struct site *site);

/* The one that @site has taken, or NULL. */
struct site_shortcut *site_shortcut(const struct site_table *table, const struct site *site);

/* For a site that is not patched. It holds until the site is off again. @shortcut may be NULL. */
void site_take_shortcut(struct site_table *table, struct site *site,
                        struct site_shortcut *shortcut);

void site_shortcut_offer(struct site_shortcut *shortcut, void *hooks);

/* Whether @site has a listener but still its old bytes. If so, encodes what it is to hold. */
bool site_awaits_jump(const struct site_table *table, const struct site *site, uint8_t *code);

/* Flags for site_commit(). */
enum {
	SITE_UNUSED = 1,      /* no thread has run the module's code yet */
	SITE_BEST_EFFORT = 2, /* pass over the sites that cannot be patched */
	SITE_NOWAIT = 4,      /* as TEXT_NOWAIT, for use inside module_try_run() */
	/*
	 * Split sites are turned on under running threads in two commits. The first joins them and
	 * leaves them off, so that no more threads get inside. The second, with their listeners set
	 * again, vouches that every thread has been seen outside them since.
	 */
	SITE_JOIN = 8,
	SITE_VACATED = 16,
};

/*
 * Patches every changed NOP in one batch, and the other sites in another. Returns how many were
 * passed over, or a negative errno with the code as it was (or, under SITE_NOWAIT, with the first
 * batch made): the caller then takes its changes back and commits again.
 *
 * -EBUSY: a site is five one-byte NOPs, and another thread may be between them.
 * -ERANGE: a site cannot reach its stub.
 * -EILSEQ: a site holds something else, such as a debugger's breakpoint.
 *
 * Turning sites off does not fail for these reasons: a site left patched just goes on to its body.
 */
long site_commit(unsigned flags);

/*
 * Gives back a short step's worth of the copies that patching has made of pages of code, where they
 * have their old bytes again. Returns 1 if there are more, 0 if not, or -EAGAIN.
 */
int site_drop_copies(void);

/* About how much memory the tables take that nobody listens to. */
size_t site_idle_bytes(void);

/*
 * Frees a short step's worth of those, and returns whether there are more. The caller vouches that
 * no thread is still on its way from one of their sites to its body, or on in moved instructions.
 */
bool site_free_idle(void);

void site_start(void);
#endif

#endif
