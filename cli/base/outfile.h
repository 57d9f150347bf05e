/*
 * An output file that appears, or replaces an older one, only when it is committed. Whatever ends
 * the command before that leaves the older file as it was. Devices, pipes and descriptors such as
 * /dev/fd/3 are written directly, symbolic links are followed, and "-" is standard output.
 */
#ifndef CLI_BASE_OUTFILE_H
#define CLI_BASE_OUTFILE_H

#include <stdbool.h>

enum outfile_kind {
	OUTFILE_NOTHING, /* no file, an empty one, or a device or the like */
	OUTFILE_TRACE,
	OUTFILE_BINARY, /* a program, a library or a core dump */
	OUTFILE_OTHER,
};

struct outfile {
	enum outfile_kind kind;
	int fd;
	bool regular;
	char *name;      /* for messages */
	char *target;    /* NULL if @fd is written directly */
	char *temporary; /* NULL while the file has no name */
	struct outfile *next;
};

/* Whether @path is a device, a pipe or a descriptor, which no other file can be named after. */
bool outfile_is_stream(const char *path);

enum outfile_kind outfile_kind(const char *path);

/*
 * A file replaces only one of its own @kind.
 * Refuses a @path that is the same file as one of @inputs, which may be NULL, ends with NULL and
 * has "-" for standard input. @file must stay where it is until it is committed or discarded.
 * Opening and committing return false after a message.
 */
bool outfile_open(struct outfile *file, const char *path, const char *const *inputs,
                  enum outfile_kind kind);
/* Closes @file->fd: keep a dup() of it to go on writing to the file in its place. */
bool outfile_commit(struct outfile *file);
void outfile_discard(struct outfile *file);

#endif
