/*
 * Which slow calls get a snapshot, and which snapshots stay, when the user has set no number.
 *
 * The rate is a token bucket. Once the files are too many or too large the least slow is removed,
 * and from then on a call must be slower than that one was.
 */
#ifndef CLI_SESSION_QUOTA_H
#define CLI_SESSION_QUOTA_H

#include <sys/stat.h>

#include "cli/session/tracefile.h"
#include "heap/memory.h"

#define QUOTA_USUAL_SIZE (256 << 20)

/* Set the first two. */
struct quota {
	uint64_t max_size;
	const struct tracefile *output; /* on the same disk */
	uint64_t full_ns;               /* when the bucket will be full again */
	ARRAY(struct quota_file {
		char *path;
		struct stat status;
		uint64_t ticks; /* of its slow call */
	})
	files;
	uint64_t size;  /* of them all */
	uint64_t floor; /* in ticks: a call that is no slower would not stay */
	uint64_t removed;
};

/* How many snapshots may be written now. */
size_t quota_tokens(const struct quota *quota, uint64_t now_ns);
void quota_spend(struct quota *quota, uint64_t now_ns);

/*
 * Counts the new file at @path, and removes others to make room. If the disk is nearly full, they
 * may take no more together than they did.
 */
void quota_add(struct quota *quota, const char *path, uint64_t ticks);

void quota_free(struct quota *quota);

#endif
