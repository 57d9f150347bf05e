/*
 * Promotion of indirect branches.
 *
 * A site is a direct branch to a retpoline thunk. Promoted, it leads to nodes, one for each target:
 * a node jumps straight to its target if the register holds that, and else passes on to another
 * node. The last passes on to a gate, which is a retpoline that samples the misses. A call's nodes
 * form a chain and a jump's a search tree.
 *
 * A thread can sleep in a stub for any time, and nothing tells when it has left. So a node keeps
 * its target for ever, and only the links change. Whatever mix of old and new links a thread
 * follows, it ends at a node that has compared equal or at a retpoline. An evicted node waits for
 * its target's return, so memory grows with the distinct targets and not with time.
 *
 * At first only the thunks are patched, to lead to a gate each. Those find a call's site from the
 * return address, as do the cheaper gates that the calls share once they have learned. A jump needs
 * a gate of its own, and gets it when the module wakes, which is once it has missed often enough.
 */
#ifndef PROMOTE_INTERNAL_H
#define PROMOTE_INTERNAL_H

#include <latent/promote.h>
#include <stdatomic.h>

#include "abi/branches.h"
#include "arch_promote.h"
#include "common/macros.h"
#include "module/item.h"

#define SITE_SAMPLES 64
#define FAR_SAMPLE 0 /* stands for any target that is out of reach */
#define MAX_LEVEL 6

#define load_relaxed(object) atomic_load_explicit(object, memory_order_relaxed)
#define store_relaxed(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define add_relaxed(object, value) atomic_fetch_add_explicit(object, value, memory_order_relaxed)

/* The data of a node or a gate. It lies at a fixed distance from the code. */
struct cell {
	struct cell_frame frame;
	union {
		struct {
			uintptr_t target;
			_Atomic uint64_t hits;
			struct cell *next; /* of the site's nodes */
			uint64_t weight;   /* how busy the target was when it was promoted */
			uint32_t round;    /* in which it was last promoted or evicted */
			bool promoted;
			bool linked; /* the code agrees */
		} node;
		struct {
			struct promoter *promoter;
			struct branch *branch; /* NULL in a shared gate */
		} gate;
	};
	uint8_t reg;
	bool is_gate;
	bool keeps_flags;
} __attribute__((aligned(CELL_SIZE)));

_Static_assert(sizeof(struct cell) == CELL_SIZE, "the unwind rule relies on it");

/* What is known of one site. Zeros are a site that has never missed, and its page is untouched. */
struct branch {
	/* Written by any thread, without a lock. A lost update costs a sample. */
	struct cell *_Atomic gate;
	_Atomic uint64_t misses, far_misses;
	_Atomic uint64_t window_start;  /* in nanoseconds */
	_Atomic uint64_t window_misses; /* since the site last learned */
	_Atomic uint32_t sample_count;
	_Atomic int32_t first_sample;
	_Atomic int32_t samples[SITE_SAMPLES]; /* the latest targets, as offsets from the cells */

	/* Written under the lock. */
	_Atomic uint32_t level; /* the site waits for misses << level */
	struct cell *nodes;     /* promoted or evicted */
	unsigned grown_slots;
	uint32_t round;  /* how often it has learned */
	uint32_t outrun; /* rounds in a row whose window ended with other targets than it began */
	bool backed_off;
	bool is_goto; /* it leads into its own function */
};

/* One module's promotion. */
struct promoter {
	const struct branch_entry *entries;
	size_t count;
	uint8_t *thunks, *bridge;
	uint8_t *code;
	struct cell *cells;
	size_t cell_count;
	size_t cells_used, cells_written; /* under the lock */
	struct cell *thunk_gates[THUNK_COUNT], *call_gates[THUNK_COUNT];
	_Atomic uint64_t misses_asleep;
	bool has_jump_gates;
	atomic_bool awake;     /* and the jumps lead to them */
	atomic_bool failed;    /* code cannot be written, so there is nothing to learn */
	_Atomic uint64_t *due; /* a bit for each site that is ready to learn */
	uint64_t *stale;       /* a bit for each site whose code is out of date; under the lock */
	size_t size;           /* of this allocation */
	struct branch branches[];
};

struct promote_settings {
	_Atomic enum latent_promote_mode mode;
	atomic_bool counting;
	_Atomic unsigned slots, max_slots;
	_Atomic uint64_t misses;
};

extern struct promote_settings promote_settings;
extern __thread uint32_t promote_countdown;

#define BITMAP_WORDS(bits) (((bits) + 63) / 64)

static inline size_t branch_index(const struct promoter *promoter, const struct branch *branch)
{
	return (size_t)(branch - promoter->branches);
}

static inline uint8_t *branch_site(const struct promoter *promoter, const struct branch *branch)
{
	return offset_target(&promoter->entries[branch_index(promoter, branch)].site);
}

/* The register of the thunk that @entry leads to. THUNK_COUNT if it leads to none. */
static inline unsigned entry_register(const struct promoter *promoter,
                                      const struct branch_entry *entry)
{
	uintptr_t offset = (uintptr_t)offset_target(&entry->to) - (uintptr_t)promoter->thunks;

	return (unsigned)min(offset / THUNK_SIZE, (uintptr_t)THUNK_COUNT);
}

static inline void branch_mark_stale(struct promoter *promoter, const struct branch *branch)
{
	size_t index = branch_index(promoter, branch);

	promoter->stale[index / 64] |= 1ULL << index % 64;
}

/* The sites that have missed. */
#define for_each_missed(each, promoter)                               \
	for (__auto_type each = (promoter)->branches;                 \
	     each < (promoter)->branches + (promoter)->count; each++) \
		if (each->gate)

/* The first site whose bit is set in @bits, which is one @word of a bitmap. */
static inline struct branch *lowest_branch(struct promoter *promoter, size_t word, uint64_t bits)
{
	return &promoter->branches[word * 64 + (size_t)__builtin_ctzll(bits)];
}

#define for_each_node(each, branch) \
	for (struct cell *each = (branch)->nodes; each; each = each->node.next)

/*
 * control.c: the lock on all promoters. It comes after the patching lock and before the text lock.
 * It is held with signals blocked, so no handler can leave it locked by a longjmp.
 */
uint64_t promote_lock(void);
bool promote_try_lock(uint64_t *signals);
void promote_unlock(uint64_t signals);

/* report.c: writes to a descriptor, in the formats of string_format(). 0 or a negative errno. */
int promote_print(int fd, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* sample.c: called from a gate, in any context. */
void promote_sample(const struct arch_miss *miss);

/* The rest needs the lock. */

/* policy.c */

/* Chooses the site's targets from its samples. If they change, it becomes stale. */
void branch_learn(struct promoter *promoter, struct branch *branch);

/* Evicts the targets from @start up to @end. */
void branch_evict_range(struct promoter *promoter, struct branch *branch, uintptr_t start,
                        uintptr_t end);

unsigned branch_slots(const struct branch *branch);

/* Stores the promoted nodes, the busiest first, and returns their number. */
size_t branch_promoted(const struct branch *branch, struct cell *nodes[LATENT_PROMOTE_MAX_SLOTS]);

/* cells.c */

struct arch_stub cell_stub(const struct promoter *promoter, const struct cell *cell);

/* These return NULL if the module has no room left. */
struct cell *cell_add_gate(struct promoter *promoter, struct branch *branch, unsigned reg,
                           bool keeps_flags);
struct cell *cell_add_node(struct promoter *promoter, struct branch *branch, uintptr_t target);

/* Makes code of the cells that have been added. */
int cells_write(struct promoter *promoter);

/* link.c: these return 0 or a negative errno. @flags are those of a text batch. */

/* Leads the thunks to their gates. */
int link_thunks(struct promoter *promoter, unsigned flags);

/* Leads every jump to a gate of its own. */
int link_wake(struct promoter *promoter, unsigned flags);

/* Brings the code of all stale sites up to date. */
int link_stale(struct promoter *promoter, unsigned flags);

#endif
