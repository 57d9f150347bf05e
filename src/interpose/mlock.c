/* mlockall() would fill the whole arena, or fail because that exceeds RLIMIT_MEMLOCK. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/string.h"
#include "base/sys.h"
#include "interpose/limits.h"
#include "interpose/next.h"
#include "record/invitation.h"

struct locking {
	long maps;
	int flags;
	uint64_t total;
};

typedef int mapping_fn(struct locking *locking, uint64_t start, uint64_t size);

static int visit_line(struct locking *locking, mapping_fn *visit, const char *line)
{
	uint64_t start, end;

	line = string_to_number(line, 16, &start);
	if (!line || *line != '-' || !string_to_number(line + 1, 16, &end) || (int64_t)start < 0 ||
	    invitation_reserves(start))
		return 0;
	return visit(locking, start, end - start);
}

/* Visits the program's own mappings, up to the first error. */
static int each_mapping(struct locking *locking, mapping_fn *visit)
{
	char buffer[512], line[40];
	size_t length = 0;
	long got;

	bytes_fill(buffer, 0, sizeof(buffer));
	sys(lseek, locking->maps, 0, SEEK_SET);
	while ((got = sys(read, locking->maps, buffer, sizeof(buffer))) > 0) {
		for (long i = 0; i < got; i++) {
			if (length < sizeof(line) - 1)
				line[length++] = buffer[i];
			if (buffer[i] != '\n')
				continue;
			line[length] = 0;
			length = 0;
			if (visit_line(locking, visit, line))
				return -ENOMEM;
		}
	}
	return (int)got;
}

static int add_up(struct locking *locking, uint64_t start, uint64_t size)
{
	(void)start;
	locking->total += size;
	return 0;
}

/* As mlockall() does, this passes over what cannot be filled: only the limit is an error. */
static int lock_mapping(struct locking *locking, uint64_t start, uint64_t size)
{
	long error = sys(mlock2, start, size, MLOCK_ONFAULT);

	if (!error && !(locking->flags & MCL_ONFAULT))
		sys(mlock, start, size);
	return (int)error;
}

/*
 * A refusal must leave the program's earlier locks alone, so it has to be known beforehand. Whether
 * the limit binds this process is asked of the kernel, in a way that fills nothing.
 */
static bool is_allowed(struct locking *locking)
{
	return !each_mapping(locking, add_up) && (locking->total <= limits_soft(RLIMIT_MEMLOCK) ||
	                                          !sys(mlockall, MCL_CURRENT | MCL_ONFAULT));
}

static bool lock_anew(struct locking *locking)
{
	long error;

	sys(munlockall);
	error = each_mapping(locking, lock_mapping);
	if (!error && locking->flags & MCL_FUTURE)
		error = sys(mlockall, locking->flags & ~MCL_CURRENT);
	if (error)
		sys(munlockall);
	return !error;
}

static bool lock_programs_own(int flags)
{
	struct locking locking = { sys(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC),
		                   flags, 0 };
	bool locked;

	if (locking.maps < 0)
		return false;
	locked = is_allowed(&locking) && lock_anew(&locking);
	sys(close, locking.maps);
	return locked;
}

INTERPOSE int mlockall(int flags)
{
	bool current = (flags & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT;

	return current && invitation_stands() && lock_programs_own(flags) ? 0
	                                                                  : NEXT(mlockall)(flags);
}
