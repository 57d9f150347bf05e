/*
 * Counts and times by function.
 *
 * A tally counts what one visitor sees. A profile adds up tallies, of one trace or of many, and
 * holds its own copy of every name, so that it outlives the traces.
 */
#ifndef CLI_ANALYSIS_PROFILE_H
#define CLI_ANALYSIS_PROFILE_H

#include "cli/analysis/stats.h"
#include "heap/map.h"
#include "trace/read/trace.h"

struct tally_row {
	struct call_stats stats;
	const struct trace_function *function; /* NULL stands for what lies outside all calls */
	const struct trace_thread *thread;     /* these two only if rows are split by them */
	const struct trace_edge *site;
	bool inherited; /* forked children's copies of calls have a row of their own */
};

/* Empty when zeroed. */
struct tally {
	_Alignas(128) bool by_thread; /* threads share no cache line */
	uint32_t max_depth;
	ARRAY(struct tally_row) rows;
	ARRAY(uint32_t) latest; /* by function: its row that was last used, plus 1 */
	uint32_t outside;       /* the same for what lies outside all calls */
	struct trace_map row_numbers;
};

/* A visitor that counts every call in @tally. */
struct trace_visitor tally_visitor(struct tally *tally);
/* Makes the row if need be. It moves when another is made. At most one of the last two is given. */
struct call_stats *tally_at(struct tally *tally, const struct trace_function *function,
                            const struct trace_thread *thread, const struct trace_edge *site);
/* The same for a row whose other members are those of @like. */
struct call_stats *tally_like(struct tally *tally, const struct tally_row *like);
/* Leaves it empty, and still by_thread if it was. */
void tally_free(struct tally *tally);

/* What a row is about. The strings belong to the profile. */
struct profile_key {
	const char *name, *symbol, *module, *build_id, *file, *site_file, *thread_name;
	const char *aliases; /* see alias_names() */
	uint64_t address;
	uint32_t line, site_line, pid, tid;
	bool inherited;
};

/* A function without an address gets a negative number in its place. */
static inline bool profile_has_address(const struct profile_key *key)
{
	return (int64_t)key->address > 0;
}

struct profile_row {
	struct profile_key key;
	struct call_stats stats;
};

/* Empty when zeroed. */
struct profile {
	ARRAY(struct profile_row) rows; /* in the order of their keys, which all differ */
	ARRAY(char *) strings;
	uint32_t max_depth;
};

/* Moves what @count tallies of @trace hold into @profile, and leaves them empty. */
void profile_take(struct profile *profile, const struct trace *trace, struct tally *tallies,
                  size_t count);
/* Reads @trace on several cores and adds it to @profile. Returns as trace_read() does. */
int profile_read(struct profile *profile, struct trace *trace, const struct trace_filter *filter,
                 bool by_thread);
/* The row of @function, or NULL. @profile is of its trace alone, and not by thread. */
const struct profile_row *profile_find(const struct profile *profile,
                                       const struct trace_function *function, bool inherited);
void profile_free(struct profile *profile);

#endif
