/* What is known of some calls together, and what is missing from it. */
#ifndef CLI_ANALYSIS_STATS_H
#define CLI_ANALYSIS_STATS_H

#include "cli/analysis/histogram.h"
#include "trace/read/trace.h"

/* Why a function may have had more calls than a trace shows. */
enum {
	LACKS_DROPPED = 1, /* it was unpatched during the run */
	LACKS_LOST = 2,    /* events were lost, or the file is cut or damaged */
};

/* Empty when zeroed. */
struct call_stats {
	uint64_t calls;    /* entries, untimed ones too */
	uint64_t total_ns; /* recursive time counts once */
	uint64_t self_ns;
	uint64_t overhead_ns;       /* the cost of recording, which was taken out of self_ns */
	uint64_t off_cpu_ns;        /* the part of total_ns spent off the CPU */
	struct histogram durations; /* of the whole calls */
	uint64_t unfinished;
	uint64_t lost;      /* of the unfinished: those that ended among lost events */
	uint64_t continued; /* yet to be joined with the unfinished calls of an earlier trace */
	uint64_t clipped;   /* went on after the time range */
	uint64_t untimed;
	uint64_t partial; /* began before their record did; not among the calls */
	unsigned int lacks;
};

/*
 * When a call is read in pieces, each piece takes its own callees' time from the call's self time,
 * and the last adds the duration as @ns. The sum is right, though a part of it may wrap around.
 */
static inline void call_stats_add_time(struct call_stats *stats, const struct trace_call *call,
                                       uint64_t ns)
{
	uint64_t outermost = call->flags & TRACE_CALL_RECURSIVE ? 0 : UINT64_MAX;

	stats->self_ns += ns - call->children_ns - call->overhead_ns;
	stats->overhead_ns += call->overhead_ns;
	stats->total_ns += ns & outermost;
	stats->off_cpu_ns += call->off_cpu_ns & outermost;
}

/* Adds the duration of a whole call, or those of a folded one. */
void durations_add(struct histogram *durations, const struct trace_call *call);

void call_stats_add(struct call_stats *stats, const struct trace_call *call);
void call_stats_merge(struct call_stats *into, const struct call_stats *from);

/* False if the whole calls are too few to stand for the rest. */
bool call_stats_has_typical(const struct call_stats *stats);
/* These two are 0 without that. */
uint64_t call_stats_percentile(const struct call_stats *stats, double percent);
uint64_t call_stats_mean(const struct call_stats *stats);

/* Whether every call was seen from end to end. */
bool call_stats_is_complete(const struct call_stats *stats);
/* If not, why: as in "[dropped] [2 unfinished]". Allocated, and empty otherwise. */
char *call_stats_marks(const struct call_stats *stats);
/* All that follows a row's name: " [also right] [dropped]", or "". See alias_names(). Allocated. */
char *row_marks(const char *aliases, const struct call_stats *stats);
char *function_marks(const struct trace_function *function, const struct call_stats *stats);

/* LACKS_*, once the trace has been read. @function may be NULL. */
unsigned int trace_lacks(const struct trace *trace, const struct trace_function *function);

/* Whether recording cost enough for a table to have a column for it. */
static inline bool overhead_is_notable(uint64_t overhead_ns, uint64_t self_ns)
{
	return overhead_ns >= NSEC_PER_MSEC && overhead_ns > self_ns / 100;
}

#endif
