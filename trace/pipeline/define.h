/* Puts what the catalog knows into a pipeline's trace. Private to this folder. */
#ifndef TRACE_PIPELINE_DEFINE_H
#define TRACE_PIPELINE_DEFINE_H

#include "trace/pipeline/pipeline.h"

/* These two answer the nest. */
bool define_edge(void *pipeline, uint32_t id, struct nest_edge *edge);
bool define_function(void *pipeline, uint32_t id, struct nest_edge *edge, unsigned *flags);

/* With its process, if that is new. */
void define_thread(struct pipeline *pipeline, const struct source_thread *thread);

/* Takes in the tracepoints and notes that the catalog has gained. */
void define_news(struct pipeline *pipeline);

/* Adds the source lines of all that was defined. Reading DWARF is slow, so it comes last. */
void define_source_lines(struct pipeline *pipeline);

#endif
