/* The processes that have inherited an arena by fork(), whoever their parent is by now. */
#ifndef CLI_ATTACH_CHILDREN_H
#define CLI_ATTACH_CHILDREN_H

#include <sys/types.h>

#include "cli/base/procfs.h"

/* Those that began after @since_ns of CLOCK_BOOTTIME, and map the memfd with this @inode. */
pid_array children_find(ino_t inode, uint64_t since_ns);

#endif
