/* Puts modules, functions and edges into one trace, as its events first need them. */
#ifndef CLI_SESSION_DEFINE_H
#define CLI_SESSION_DEFINE_H

#include "cli/session/catalog.h"
#include "trace/format.h"
#include "trace/nest/nest.h"

struct defined_edge {
	uint32_t id;
	uint64_t position;
};

struct definitions {
	struct catalog *catalog;
	const struct session_map *map;
	struct trace_writer *writer;
	ARRAY(bool) modules; /* by file id */
	ARRAY(bool) functions;
	ARRAY(struct defined_edge) edges;
};

/* These two answer a nest; @definitions is its context. */
bool define_edge(void *definitions, uint32_t id, struct nest_edge *edge);
bool define_function(void *definitions, uint32_t id, struct nest_edge *edge, unsigned *flags);

/* Writes a note whose subject is a function of the catalog. */
void define_note(struct definitions *definitions, const struct trace_note_def *note);

/* Adds the source lines of all that was defined. Reading DWARF is slow, so it comes last. */
void define_source_lines(struct definitions *definitions);

void definitions_free(struct definitions *definitions);

#endif
