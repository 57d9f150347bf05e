/*
 * Code of their own for the hottest edges, on the CPUs that have a pattern for it.
 *
 *	site -> stub -> code of edge 1 -> code of edge 2 -> record_entry
 *
 * Each compares the return address with its own, and then records the call in a straight line,
 * with no search. Like a thunk it is never freed, and holds nothing that belongs to one recording.
 * The calls that find their block full are the samples. All is safe at any instruction.
 */
#ifndef RECORD_EDGE_CODE_H
#define RECORD_EDGE_CODE_H

#include "edge/edge.h"
#include "site/site.h"

/* A call through @edge could not be recorded at once. Returns whether the edge is now hot. */
bool edge_code_sample(const struct edge *edge);

/*
 * Gives a hot edge of @site its code, if there is room and the site has record_entry() or, if it is
 * @watched, record_watch().
 */
void edge_code_make(struct site *site, const struct edge *edge, bool watched);

#endif
