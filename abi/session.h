/*
 * The arena that traced processes share with their recorder. Assembly includes this file too.
 *
 *	header | threads | pasts | lockers | edges | blocks
 *
 * A thread's ring is a chain of blocks from one pool, so a busy thread gets deep buffering and a
 * thousand idle ones cost a block each. Threads take blocks; the recorder drains and frees them.
 * Nothing here is a lock, since any process may be killed at any instruction. The recorder trusts
 * none of it, and each side keeps a private copy of the sizes.
 */
#ifndef ABI_SESSION_H
#define ABI_SESSION_H

#include "abi/event.h"

#define BLOCK_SIZE (32 << 10)
#define BLOCK_HEAD 0
#define BLOCK_STACK_LOW 40
#define BLOCK_STACK_HIGH 48
#define BLOCK_EVENTS 64
#define BLOCK_CAPACITY (BLOCK_SIZE - BLOCK_EVENTS)

#ifndef __ASSEMBLER__
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "abi/fold.h"
#include "abi/locker.h"
#include "abi/recipe.h"
#include "common/macros.h"

/* These numbers in decimal, each followed by a colon, and then the runtime's name in LD_PRELOAD. */
#define SESSION_VARIABLE "LATENT_SESSION"

enum session_field {
	SESSION_FIELD_ID, /* System V, which needs no descriptor or file system; or UINT32_MAX */
	SESSION_FIELD_COOKIE,
	SESSION_FIELD_PID, /* the other way in: a descriptor of the recorder's, through /proc */
	SESSION_FIELD_FD,
	SESSION_FIELDS
};

#define SESSION_MAGIC UINT64_C(0x6e6f69737365536c)
#define SESSION_VERSION 2

#define SESSION_MIN_BUFFER (256 << 10)
#define SESSION_MAX_BLOCKS (1U << 17)
#define SESSION_MAX_THREADS (1U << 16)
#define SESSION_EDGES (1U << 21)
#define SESSION_MAX_EDGE_SHIFT 6
#define SESSION_EDGE_CACHE (1U << 14)
#define SESSION_UNTRACED 64U
#define SESSION_MOMENTS 64
#define SESSION_WATCHES 7
#define SESSION_LEVELS (1U << 16)
#define SESSION_PAGE (64U << 10) /* no CPU's pages are larger */

enum session_clock {
	SESSION_CLOCK_COUNTER, /* the CPU's own */
	SESSION_CLOCK_MONOTONIC,
	SESSION_CLOCK_TICK, /* session.tick */
};

/* Which modules without sites a pattern may reach into. */
enum session_moves {
	MOVES_NONE,
	MOVES_EXECUTABLE,
	MOVES_ANY,
};

/* What the recorder decides before any process joins. */
struct session_config {
	uint32_t clock;
	uint32_t wait; /* a thread with a full ring waits, instead of dropping events */
	uint32_t blocks;
	uint32_t threads;     /* fewer than blocks, since each thread holds on to one */
	uint32_t ring_blocks; /* the most that one thread may hold */
	uint32_t libcalls;
	uint32_t locks;
	uint32_t moves;      /* enum session_moves */
	uint32_t probes;     /* some pattern may match a USDT probe */
	uint32_t tree;       /* the recorder looks for descendants by itself */
	uint32_t overwrite;  /* a flight recorder: see flight.h */
	uint32_t edge_shift; /* halves the room for edges, in a process that has little to spare */
};

static inline uint32_t session_edge_limit(const struct session_config *config)
{
	return SESSION_EDGES >> min(config->edge_shift, (uint32_t)SESSION_MAX_EDGE_SHIFT);
}

/* Why a process's calls are only counted. */
enum session_hazard {
	HAZARD_NONE,
	HAZARD_UNWINDER,
	HAZARD_LEAK_CHECKER,
	HAZARD_LOADER,
	HAZARD_OWN_LIST,
};

/* What the traced processes have to tell, beside events. */
struct session_status {
	_Atomic uint32_t processes; /* that joined or were forked; numbers them from 1 */
	_Atomic uint32_t forks;
	_Atomic int32_t patch_error;
	_Atomic uint64_t patched;
	_Atomic uint64_t passed_over; /* sites with unexpected bytes, or unsafe to patch live */
	_Atomic uint64_t syncs;
	_Atomic uint64_t patch_ns;         /* questions included */
	_Atomic uint64_t without_edge;     /* calls left untimed for want of an edge */
	_Atomic uint64_t without_thread;   /* events lost by threads that got no slot */
	_Atomic int32_t edge_error;        /* why all of a process's calls are untimed */
	_Atomic uint64_t without_tls;      /* events lost by tasks that share another's TLS */
	_Atomic uint64_t evicted;          /* ended threads whose rings were given to others */
	_Atomic uint32_t late_modules;     /* loaded without waiting for the answers */
	_Atomic uint32_t started_programs; /* some process has, with config.tree */
	_Atomic uint32_t hazard;
	char hazard_module[60];
};

enum untraced_reason {
	UNTRACED_NOT,
	UNTRACED_STATIC,
	UNTRACED_PRIVILEGED,
	UNTRACED_FOREIGN,
	UNTRACED_NO_LIBRARY,
	UNTRACED_NO_ARENA,
	UNTRACED_LIMITS,
	UNTRACED_NESTED,
	UNTRACED_CLEARED,
	UNTRACED_SECCOMP,
	UNTRACED_NO_COUNTER,
	UNTRACED_OWN_THREADS,
	UNTRACED_FILTER,
	UNTRACED_MEMORY,
	UNTRACED_REASONS
};

/* A program that a traced process has started, and that cannot join. */
struct session_untraced {
	_Atomic uint32_t times; /* 0 until the rest is filled in, and if the exec failed */
	int32_t pid;            /* the first */
	uint32_t reason;
	char program[116]; /* the end of its path */
};

/* What a snapshot is to show: a slow call or, with function 0, just the time at @end. In ticks. */
struct session_moment {
	uint64_t start, end;
	uint32_t function;
	int32_t tid;
};

/* How long its call took, or 0. */
static inline uint64_t moment_ticks(const struct session_moment *moment)
{
	return moment->function ? moment->end - moment->start : 0;
}

struct session_flight {
	_Atomic uint32_t asked, served;               /* snapshots so far */
	_Atomic uint64_t limits[SESSION_WATCHES + 1]; /* by watch: a longer call is slow */
	_Atomic uint64_t floor;     /* unless 0, only the slowest are wanted, and none below this */
	_Atomic uint64_t refused;   /* slow calls that were too short for that, or found no room */
	_Atomic uint64_t unwatched; /* calls that could not be timed */
	struct session_ticket {
		_Atomic uint32_t ticket; /* what `asked` became, once the moment is filled in */
		struct session_moment moment;
	} queue[SESSION_MOMENTS];
};

/* What threads are to fold: see src/record/fold.h. In ticks. */
struct session_fold {
	_Atomic uint32_t on;
	_Atomic uint64_t longest; /* a call that is shorter than this; with 0, only counted ones */
	_Atomic uint64_t span;    /* a group takes no call that begins so long after its first */
	_Atomic uint64_t long_hold;  /* a lock that is held this long is recorded */
	_Atomic uint64_t tally_span; /* a thread writes one tally of locks in this time, or fewer */
};

/* The functions whose plans have changed since the answers. Each keeps its place in the list. */
struct session_levels {
	_Atomic uint32_t version; /* counts the changes */
	_Atomic uint32_t count;
	_Atomic uint32_t words[SESSION_LEVELS]; /* as answers for sites */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each group has its own cache lines */
struct session {
	uint64_t magic;
	uint32_t version;
	uint64_t cookie;
	struct session_config config;
	/* Only in a program that records itself, for its core dump: where these two lie. */
	uint64_t address, catalog_address;
	struct session_fold fold;

	/* A robust futex: the kernel sets FUTEX_OWNER_DIED when the recorder is gone. */
	_Alignas(64) _Atomic uint32_t recorder;
	_Atomic uint32_t heartbeat; /* counts the recorder's rounds; waiting threads sleep on it */
	_Atomic uint32_t waiters;   /* set by a thread before it sleeps, cleared by the recorder */
	_Atomic uint32_t doorbell;  /* the recorder sleeps on it */
	_Atomic uint32_t stalled;   /* the heartbeat + 1 at which a thread gave up waiting */
	_Atomic uint32_t crowded;   /* the last search for ended threads freed no slot */
	_Atomic uint32_t request;   /* as a thread's, from a process that is being attached to */
	_Atomic uint32_t
		patches; /* the block for CONTROL_WRITE; cleared unless another try may do more */

	/* The tick clock. With another, the time of a recent round, if threads fold. */
	_Alignas(64) _Atomic uint64_t tick;

	_Alignas(64) struct session_status status;
	_Atomic uint32_t untraced_count;
	_Atomic uint32_t untraced_beyond; /* times, for those that found no entry */
	struct session_untraced untraced[SESSION_UNTRACED];
	_Atomic uint32_t edge_count;
	_Atomic uint32_t edge_cache[SESSION_EDGE_CACHE]; /* by hash, so that processes share ids */

	/* A set bit is in use. Threads set them, the recorder clears them. */
	_Alignas(64) _Atomic uint64_t used_threads[SESSION_MAX_THREADS / 64];
	_Alignas(64) _Atomic uint64_t used_blocks[SESSION_MAX_BLOCKS / 64];
	_Atomic uint32_t annex_blocks; /* of those */

	_Alignas(64) struct session_flight flight;

	_Alignas(64) struct session_levels levels;

	struct recipes recipes;
};

/* Blocks are numbered from 1 wherever 0 has to mean none. */
struct session_thread {
	_Alignas(64) _Atomic uint32_t ready; /* the rest of this paragraph is filled in */
	uint32_t process;                    /* its number */
	uint32_t parent; /* the process it was forked from, or 0 after an exec */
	int32_t pid;
	int32_t tid;            /* 0 if unknown */
	uint32_t fork;          /* the ticket of the EVENT_FORK at which it began, or 0 */
	uint64_t pid_namespace; /* the inode in which those two count, or 0 if unknown */
	uint64_t stack_top;
	uint64_t stack_size;
	char program[16];

	_Alignas(64) _Atomic uint32_t first_block;
	_Atomic uint32_t taken_blocks;
	_Atomic uint32_t freed_blocks;
	_Atomic uint32_t request; /* a block with a struct session_request, until it is answered */
	_Atomic uint64_t lost;    /* events, so far */
	_Atomic uint32_t newest_block;
	uint32_t image; /* shared by the copies of the runtime in one program; set before ready */
	_Atomic uint32_t annex_blocks;   /* that it holds now */
	_Atomic uint32_t folded_blocks;  /* how often it has made room in a block by folding */
	char last_name[16];              /* written as the thread ends */
	_Atomic uint32_t trimming;       /* see trim.h */
	_Atomic uint32_t protected_from; /* taken_blocks when a watched call began, or 0 */
};

static inline uint32_t session_blocks_held(const struct session_thread *slot)
{
	return slot->taken_blocks - slot->freed_blocks + slot->annex_blocks;
}

#define OPEN_CALLS 62U

/* The calls on a thread's own stack that were open where one of its blocks begins. */
struct open_calls {
	_Atomic uint32_t sequence; /* of that block; 0 while this changes */
	uint32_t count;
	uint64_t top_sp;            /* the highest of any event before it */
	uint64_t calls[OPEN_CALLS]; /* outermost first, as an event's second word with a function */
};

static inline uint64_t open_call_sp(uint64_t call)
{
	return event_sp((struct event){ .what = call });
}

/* What a flight recorder remembers of the blocks that a thread has overwritten. */
struct session_past {
	struct open_calls latest, kept;
};

/* Set in a head once nothing more may be added. */
#define BLOCK_SEALED (UINT64_C(1) << 31)
/* The head's upper half counts how often the block was taken, to foil a stale compare-and-swap. */
#define BLOCK_LIFE (UINT64_C(1) << 32)

/*
 * Who may touch a block's events. A thread that folds has its block to itself until it seals it or
 * the recorder takes it. Both the thread and the recorder leave BLOCK_OWN by a swap.
 */
#define BLOCK_SHARED 0U
#define BLOCK_OWN 1U
#define BLOCK_FOLDING (1U << 31)

/* While the thread folds, the events that count are the first @written and those from @read on. */
static inline uint32_t block_progress(uint32_t read, uint32_t written)
{
	return BLOCK_FOLDING | read << 16 | written;
}

#define BLOCK_NODES (BLOCK_SIZE / (uint32_t)sizeof(struct fold_node))
#define ANNEX_MAX_BLOCKS 64U
#define ANNEX_POOL_BLOCKS ((EVENT_MAX_ID + 1) / BLOCK_NODES) /* a node's number is an id */

static inline uint32_t session_fold_nodes(const struct session_config *config)
{
	return min(config->blocks, ANNEX_POOL_BLOCKS) * BLOCK_NODES;
}

struct session_block {
	_Atomic uint64_t head; /* the low 31 bits: how many bytes of events are whole */
	_Atomic uint32_t next; /* once this is set, the head is final */
	_Atomic uint32_t folding;
	uint64_t lost;          /* the thread's count before this block's first event */
	uint32_t owner;         /* the thread's slot */
	uint32_t sequence;      /* how many blocks it had taken before */
	uint32_t previous;      /* the last of those, which may be another's by now */
	_Atomic uint32_t annex; /* its first block, or the next of an annex */
	/*
	 * The thread's own stack. Elsewhere the tick will not do, since a coroutine can change
	 * threads within one.
	 */
	uintptr_t stack_low, stack_high;
	_Atomic uint64_t room_ticks; /* how long the thread took to get it, or last to fold it */
	_Alignas(BLOCK_EVENTS) struct event events[BLOCK_CAPACITY / EVENT_SIZE];
};

_Static_assert(sizeof(struct session_block) == BLOCK_SIZE, "blocks lie side by side");
_Static_assert(offsetof(struct session_block, stack_low) == BLOCK_STACK_LOW, "for assembly");
_Static_assert(offsetof(struct session_block, stack_high) == BLOCK_STACK_HIGH, "for assembly");
_Static_assert(offsetof(struct session_block, events) == BLOCK_EVENTS, "for assembly");

/* How many events a block with this @head holds. */
static inline uint32_t block_events(uint64_t head)
{
	return (uint32_t)min(head % BLOCK_SEALED, (uint64_t)BLOCK_CAPACITY) / EVENT_SIZE;
}

/* Empties a block. Whoever is copying it meanwhile will see that its life has changed. */
static inline void session_block_renew(struct session_block *block)
{
	uint64_t head = atomic_load_explicit(&block->head, memory_order_relaxed);

	atomic_store_explicit(&block->head, align_down(head, BLOCK_LIFE) + BLOCK_LIFE,
	                      memory_order_relaxed);
	/* Pairs with the fence in flight.c, before the copier reads the head again. */
	atomic_thread_fence(memory_order_release);
	atomic_store_explicit(&block->next, 0, memory_order_relaxed);
}

/* What to do with a site. */
enum site_plan {
	PLAN_SKIP,
	PLAN_TIMED,
	PLAN_UNTIMED, /* the function must see its true return address */
	PLAN_UNSEEN,  /* so must this one, which is not to be recorded itself */
};

/* A plan's byte may also hold, for a timed function, the number of a --snapshot-when. */
#define PLAN_MASK 3U
#define PLAN_WATCH_SHIFT 5
/* For one that is skipped or unseen, that its calls are to be counted. */
#define PLAN_COUNTED 4U
/* And for any that is recorded, whether it has a recipe for these. */
#define PLAN_ARGUMENTS 8U
#define PLAN_RESULT 16U

#define REQUEST_PATH 4096
#define REQUEST_BUILD_ID 64
#define REQUEST_SITES 7000
#define REQUEST_CHAIN 16         /* requests that are asked at once, at most */
#define REQUEST_IMPORT_COUNT 512 /* in every answer but the last */
#define REQUEST_ENTRY_COUNT 875  /* at most */

enum request_kind {
	REQUEST_FUNCTIONS,
	/* Asked: @count bytes of struct latent_item in @sites. Answered: an id or 0 for each. */
	REQUEST_TRACEPOINTS,
	/* Answered as the next, which leaves the room of these alone. A word is a tracepoint's id.
	 */
	REQUEST_PROBES,
	/*
	 * Asked: @count is 1 for an executable. Answered: @count @entries, from the function @first
	 * on;
	 * @first becomes the next one to ask for, of @total.
	 */
	REQUEST_ENTRIES,
	/* Asked: @count bytes of @paths. Answered: @count @imports, from number @first on. */
	REQUEST_IMPORTS,
	REQUEST_KINDS
};

/* A branch through a slot of the GOT. Both are distances from the module's start. */
struct session_import {
	uint32_t branch, slot;
	uint32_t word; /* as the answer for a site */
};

/* A jump that the command is to write, unless a thread is past the start of @span bytes. */
struct session_patch {
	uint64_t address;
	uint8_t size, span;
	uint8_t hop; /* unless 0, the next two bytes of each go this far from @address */
	uint8_t old[8], new[8];
};

/* "Which of these sites shall I patch?" A module with many sites is asked about in parts. */
struct session_request {
	_Alignas(BLOCK_EVENTS) char block_header[BLOCK_EVENTS];
	char path[REQUEST_PATH];
	uint8_t build_id[REQUEST_BUILD_ID];
	uint32_t build_id_size;
	uint32_t total; /* sites in the module */
	uint32_t first;
	uint32_t count;
	uint32_t kind;       /* enum request_kind */
	uint32_t next;       /* the block of another request to answer with this one, or 0 */
	uint64_t start;      /* of the module in memory */
	uint64_t file_start; /* the same place as the file's own addresses have it */
	uint64_t size;
	uint64_t position; /* answer: the number of @start among all code, for edges */
	union {
		/* Asked: distance from @start. Answered: plan << EVENT_ID_BITS | function. */
		uint32_t sites[REQUEST_SITES];
		char paths[REQUEST_SITES * sizeof(uint32_t)]; /* of all modules, each terminated */
		struct session_import imports[REQUEST_IMPORT_COUNT];
		char entries[REQUEST_SITES * sizeof(uint32_t)]; /* see abi/entry.h */
		struct session_patch patches[REQUEST_ENTRY_COUNT];
	};
};

_Static_assert(sizeof(struct session_request) <= BLOCK_SIZE, "a request travels in a block");

/* Where a return address lies: in the recorded files, laid end to end, or else one of these. */
enum {
	POSITION_UNKNOWN,
	POSITION_SIGNAL_RETURN,
	POSITION_STACK_END, /* where a coroutine's first function returns to */
	POSITION_FIRST_FILE = 4096,
};

/* An edge is its function and the position of its return address. */
static inline uint64_t session_edge(uint32_t function, uint64_t position)
{
	return position << EVENT_ID_BITS | function;
}

/* Acquire: pairs with the release below. */
static inline bool session_is_used(const _Atomic uint64_t *bits, uint32_t at)
{
	return atomic_load_explicit(&bits[at / 64], memory_order_acquire) >> at % 64 & 1;
}

/* Of the first @count. */
static inline uint32_t session_count_used(const _Atomic uint64_t *bits, uint32_t count)
{
	uint32_t used = 0;

	for (uint32_t word = 0; word * 64 < count; word++)
		used += (uint32_t)__builtin_popcountll(bits[word]);
	return used;
}

/* Clears a bit of used_threads or used_blocks. A slot is given back zeroed. */
static inline void session_release(_Atomic uint64_t *bits, uint32_t at)
{
	atomic_fetch_and_explicit(&bits[at / 64], ~(UINT64_C(1) << at % 64), memory_order_release);
}

/* One side's view of the arena. */
struct session_map {
	struct session *header;
	struct session_config config;
	struct session_thread *threads;
	struct session_past *pasts; /* by thread, in a flight recorder */
	struct locker *lockers;     /* by thread, if locks are recorded */
	_Atomic uint64_t *edges;
	struct session_block *blocks;
};

/* NULL if @number, which may come from the arena, is no block's. */
static inline struct session_block *session_block_at(const struct session_map *map, uint32_t number)
{
	return number - 1 < map->config.blocks ? &map->blocks[number - 1] : NULL;
}

/* NULL unless the thread has used a lock. */
static inline const struct locker *session_locker(const struct session_map *map,
                                                  const struct session_thread *slot)
{
	const struct locker *locker =
		slot && map->config.locks ? &map->lockers[slot - map->threads] : NULL;

	return locker && locker->process == slot->process && locker->tid == slot->tid ? locker
	                                                                              : NULL;
}

/* For a block that nobody will read any more. */
static inline void session_free_annex(const struct session_map *map, struct session_block *block)
{
	uint32_t owner = block->owner, number = atomic_exchange(&block->annex, 0);

	while ((block = session_block_at(map, number))) {
		uint32_t next = atomic_exchange(&block->annex, 0);

		session_release(map->header->used_blocks, number - 1);
		map->header->annex_blocks--;
		if (owner < map->config.threads)
			map->threads[owner].annex_blocks--;
		number = next;
	}
}

/* Makes a block readable as it stands, even if its thread has stopped in the middle of folding. */
static inline void session_block_share(struct session_block *block)
{
	uint32_t state = atomic_exchange(&block->folding, BLOCK_SHARED);
	uint64_t head = block->head;
	uint32_t count = block_events(head), read = state >> 16 & 0x7fff;
	uint32_t written = min(min(state & 0xffff, read), count);

	if (!(state & BLOCK_FOLDING))
		return;
	while (read < count)
		block->events[written++] = block->events[read++];
	block->head = head - head % BLOCK_SEALED + (uint64_t)written * EVENT_SIZE;
}

static inline size_t session_threads_offset(void)
{
	return align_up(sizeof(struct session), SESSION_PAGE);
}

static inline size_t session_pasts_offset(const struct session_config *config)
{
	return session_threads_offset() + config->threads * sizeof(struct session_thread);
}

static inline size_t session_lockers_offset(const struct session_config *config)
{
	size_t pasts = config->overwrite ? config->threads * sizeof(struct session_past) : 0;

	return align_up(session_pasts_offset(config) + pasts, SESSION_PAGE);
}

static inline size_t session_edges_offset(const struct session_config *config)
{
	size_t lockers = config->locks ? config->threads * sizeof(struct locker) : 0;

	return align_up(session_lockers_offset(config) + lockers, SESSION_PAGE);
}

static inline size_t session_blocks_offset(const struct session_config *config)
{
	return session_edges_offset(config) + session_edge_limit(config) * sizeof(uint64_t);
}

static inline size_t session_size(const struct session_config *config)
{
	return session_blocks_offset(config) + (size_t)config->blocks * BLOCK_SIZE;
}

static inline void session_map_init(struct session_map *map, void *arena,
                                    const struct session_config *config)
{
	map->header = arena;
	map->config = *config;
	map->threads = (void *)((char *)arena + session_threads_offset());
	map->pasts = (void *)((char *)arena + session_pasts_offset(config));
	map->lockers = (void *)((char *)arena + session_lockers_offset(config));
	map->edges = (void *)((char *)arena + session_edges_offset(config));
	map->blocks = (void *)((char *)arena + session_blocks_offset(config));
}
#endif

#endif
