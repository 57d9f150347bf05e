/* Decides what to do with each site of the files that traced processes load. */
#ifndef CLI_SESSION_PLANNER_H
#define CLI_SESSION_PLANNER_H

#include <pthread.h>

#include "cli/session/libcalls.h"
#include "cli/session/locks.h"
#include "cli/session/plain.h"
#include "cli/session/probes.h"
#include "cli/session/selection.h"
#include "cli/symbols/binary.h"
#include "trace/pipeline/catalog.h"

struct planner {
	struct catalog catalog;
	struct selection *selection;
	struct libcalls libcalls;
	ARRAY(bool) without_values; /* by function: see levels.h */
	struct plain_files plain;
	probe_files probes;
	struct places places;
	bool attached; /* so the code must be put back under running threads */
	bool saw_tracepoints;
	pthread_mutex_t gate, lock;
};

void planner_init(struct planner *planner, struct selection *selection);
void planner_free(struct planner *planner);

/*
 * Answers, in place, what the process @pid asks. The request is untrusted and may be changing.
 * One thread at a time may answer. It lets go of the lock for all that is slow.
 */
void planner_answer(struct planner *planner, struct session_request *request, int pid);

/* The lock guards the binaries, the selection, the library calls and adding to the catalog. */
void planner_lock(struct planner *planner);
void planner_unlock(struct planner *planner);

/* Takes the file at @place, which it frees, for @file's binary if it has none and they agree. */
void code_file_try(struct code_file *file, char *place);

/* Tries every place where the process @pid may have got it from. */
void code_file_open(struct code_file *file, int pid);

/* The file that @request is about. It borrows the request's path. */
struct code_file planner_identify(struct session_request *request, int pid);

/* The process may have another root, directory or descriptors. The caller frees it. */
char *path_as_seen_by(const char *path, int pid);

/* The rest needs the lock. */

/* The file that @request is about, or a new one like @wanted. NULL if the catalog is full. */
struct code_file *planner_find(struct planner *planner, struct session_request *request, int pid);
struct code_file *planner_add(struct planner *planner, const struct code_file *wanted, int pid);

/* Decides, once, about a site that has its offset. */
void planner_plan(struct planner *planner, struct code_file *file, uint32_t index);
/* What a process is told of a site that has its plan. */
uint32_t planner_site_word(struct planner *planner, const struct code_file *file, uint32_t index);

/* The function that has site number @index, or NULL without symbols. */
struct function *code_file_function(const struct code_file *file, uint32_t index);

/* Where its site lies, as the file's own addresses have it. */
uint64_t code_file_site(const struct code_file *file, uint32_t index);

/* Room for the name of a function without a symbol. */
struct nameless {
	char text[24];
};

/* The function that starts at @address, in a file without sites. */
struct candidate candidate_at(struct binary *binary, uint64_t address, const char *path,
                              struct nameless *room);

struct candidate code_file_candidate(const struct code_file *file, uint32_t index,
                                     struct nameless *room);

#endif
