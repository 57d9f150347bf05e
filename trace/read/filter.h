/* The filters that every reader takes. All zeros lets everything pass. */
#ifndef TRACE_READ_FILTER_H
#define TRACE_READ_FILTER_H

#include <stdint.h>

#include "heap/memory.h"

/* Counted from the trace's first_ns. Calls are clipped to it. */
struct trace_range {
	uint64_t from_ns;
	uint64_t to_ns; /* 0: to the end */
};

struct trace_handle {
	uint64_t stack;    /* its number; 0: no call */
	uint64_t start_ns; /* from the trace's first_ns */
	uint32_t level;
	uint32_t edge;
};

struct trace_filter {
	string_array only_under; /* -F */
	string_array not_under;  /* -N */
	string_array threads;    /* tids, or globs on names */
	uint64_t max_depth;      /* -D, counted from the nearest -F function; 0: any */
	uint64_t min_ns;         /* -t */
	struct trace_range range;
	struct trace_handle call; /* this call alone, with its callees */
	uint64_t counted_ns;      /* another trace has shown all up to this time; see
	                             TRACE_CALL_CONTINUED */
};

#endif
