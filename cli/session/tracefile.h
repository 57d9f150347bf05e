/*
 * A trace on its way to a file. It replaces only an older trace, and only once it has something to
 * show. While it is open, no other recording can have its name.
 */
#ifndef CLI_SESSION_TRACEFILE_H
#define CLI_SESSION_TRACEFILE_H

#include "cli/base/outfile.h"
#include "cli/session/compress.h"

/* Does nothing while zeroed. It must stay where it is while it is open. */
struct tracefile {
	char *path;
	struct trace_file_sink bytes;
	struct outfile file; /* until it is committed */
	int lock;
	uint64_t reserve; /* what it is to leave free on its disk */
	bool named;       /* by a commit */
	bool failed;
};

/* False after a message. */
bool tracefile_open(struct tracefile *trace, const char *path);

/* Gives the file its name, if it has yet to get it. Writing can go on. */
void tracefile_commit(struct tracefile *trace);

/* Tells of the writer's @error, if it is the first. False if there has been one. */
bool tracefile_check(struct tracefile *trace, int error);

/* Whether the disk has no more than the reserve left. */
bool tracefile_disk_is_low(const struct tracefile *trace);

/* Unless something was @recorded, an older trace stays. False if writing has failed. */
bool tracefile_close(struct tracefile *trace, bool recorded);
void tracefile_discard(struct tracefile *trace);

/* Whether no file has that name, and no recording is about to give it to one. */
bool tracefile_name_is_free(const char *path);

/* The name of snapshot @number of the recording to @path, allocated. */
char *snapshot_path(const char *path, uint64_t number);

/* Moves the snapshots of an earlier recording to @path into a new folder beside them. */
void snapshots_set_aside(const char *path);

#endif
