/* Files without sites: which of them the patterns reach into, and which entries to move there. */
#ifndef CLI_SESSION_PLAIN_H
#define CLI_SESSION_PLAIN_H

#include "heap/memory.h"
#include "trace/pipeline/pipeline.h"

struct plain_files {
	ARRAY(struct plain_file *) files; /* every one that a pattern has reached into */
	char *program; /* the path of the executable that was launched or attached to */
	bool libcalls;
};

struct planner;

/* Answers a REQUEST_ENTRIES in place, under the planner's lock. */
void plain_answer(struct planner *planner, struct session_request *request, int pid);

/* Whether the functions of any such file were tried on the patterns. */
bool plain_was_searched(const struct plain_files *plain);

/* As binary_inlined_into(), for the files that patterns have reached into. */
void plain_inlined_into(const struct plain_files *plain, const char *pattern, string_array *hosts);

/* Says which of the chosen functions were left alone. */
void plain_summarise(const struct plain_files *plain, struct pipeline *pipeline);

/* A line on where names would come from, if a stripped file was searched for some; else "". */
char *plain_advice(const struct plain_files *plain);

void plain_free(struct plain_files *plain);

#endif
