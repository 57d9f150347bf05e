/* The USDT probes that -T chooses. */
#ifndef CLI_SESSION_PROBES_H
#define CLI_SESSION_PROBES_H

#include "cli/base/options.h"
#include "heap/memory.h"
#include "trace/pipeline/pipeline.h"

typedef ARRAY(struct probe_file *) probe_files;

struct planner;

/* Sets a struct selection's tracepoints, from PATTERN or PATTERN=[NAME:]TYPE,... */
option_setter option_set_tracepoints;

/* Answers a REQUEST_PROBES in place, under the planner's lock. */
void probes_answer(struct planner *planner, struct session_request *request, int pid);

/* Whether a chosen probe of @file needs any of the bytes from @start up to @end. */
bool probes_cover(const probe_files *files, const struct code_file *file, uint64_t start,
                  uint64_t end);

bool probes_were_left_alone(const probe_files *files);

/* Says which of the chosen probes were left alone. */
void probes_summarise(const probe_files *files, struct pipeline *pipeline);

void probe_files_free(probe_files *files);

#endif
