/* The processes that a recording is about: those that were named and, on request, their
 * descendants. */
#ifndef CLI_ATTACH_FAMILY_H
#define CLI_ATTACH_FAMILY_H

#include <sys/types.h>

#include "cli/base/procfs.h"

enum member_state {
	MEMBER_YOUNG, /* seen once; most such processes are about to exec or to end */
	MEMBER_NEW,   /* the recording has yet to decide on its program */
	MEMBER_RECORDED,
	MEMBER_LEFT_OUT,
};

struct family_member {
	int pid;
	bool named;
	enum member_state state;
	uint64_t born_ns; /* by CLOCK_BOOTTIME, to the clock tick below */
	int memory;       /* of its present program, once it is no longer young; or -1 */
};

struct family {
	bool tree;
	ARRAY(struct family_member) members; /* a parent comes before its children */
	/* Optional: a member that was named has ended, or has started another program. */
	void (*lost)(int pid, bool has_ended);
};

void family_add(struct family *family, int pid);

/* Drops the members that have ended, and in a tree finds new ones and new programs. */
void family_update(struct family *family, bool is_first);
void family_free(struct family *family);

bool process_has_children(int pid);

/* Whether the process maps the memfd with this @inode. */
bool process_maps_arena(int pid, ino_t inode);

/* Those that do, and began after @since_ns of CLOCK_BOOTTIME, whoever their parent is by now. */
pid_array processes_with_arena(ino_t inode, uint64_t since_ns);

#endif
