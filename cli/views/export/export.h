/* Writers of other tools' formats. Each returns as trace_read() does. */
#ifndef CLI_VIEWS_EXPORT_EXPORT_H
#define CLI_VIEWS_EXPORT_EXPORT_H

#include "cli/base/out.h"
#include "trace/read/trace.h"

struct calltree;

enum export_weight {
	EXPORT_WEIGHT_TIME,
	EXPORT_WEIGHT_CALLS,
	EXPORT_WEIGHT_OFF_CPU,
	EXPORT_WEIGHT_OVERHEAD,
};

struct export_job {
	struct trace *trace;
	struct out *out;
	struct trace_filter filter;
	uint64_t paths;
	enum export_weight weight;
	bool no_values;
};

int export_perfetto(struct export_job *job);
int export_chrome(struct export_job *job);
int export_folded(struct export_job *job);
int export_pprof(struct export_job *job);
int export_jsonl(struct export_job *job);
int export_csv(struct export_job *job);

/* Folded stacks and pprof spell out every path, which for a deep recursion is quadratic. */
#define EXPORT_PATH_DEPTH 1000

/* Reads a tree no deeper than that and two more. The caller frees it, even on failure. */
int export_read_tree(struct export_job *job, struct calltree *tree);

#endif
