/* mlockall() would fill the whole arena, or fail because the reserves exceed RLIMIT_MEMLOCK. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/string.h"
#include "base/sys.h"
#include "interpose/next.h"
#include "record/invitation.h"

/* As mlockall() does, this passes over what cannot be filled: only the limit is an error. */
static int lock_mapping(const char *line, int flags)
{
	uint64_t start, end;

	line = string_to_number(line, 16, &start);
	if (!line || *line != '-' || !string_to_number(line + 1, 16, &end) || (int64_t)start < 0 ||
	    invitation_reserves(start))
		return 0;

	long error = sys(mlock2, start, end - start, MLOCK_ONFAULT);

	if (!error && !(flags & MCL_ONFAULT))
		sys(mlock, start, end - start);
	return (int)error;
}

static int lock_mappings(long maps, int flags)
{
	char buffer[512], line[40];
	size_t length = 0;
	long got;

	bytes_fill(buffer, 0, sizeof(buffer));
	while ((got = sys(read, maps, buffer, sizeof(buffer))) > 0) {
		for (long i = 0; i < got; i++) {
			if (length < sizeof(line) - 1)
				line[length++] = buffer[i];
			if (buffer[i] != '\n')
				continue;
			line[length] = 0;
			length = 0;
			if (lock_mapping(line, flags))
				return -ENOMEM;
		}
	}
	return (int)got;
}

static bool lock_programs_own(int flags)
{
	long maps = sys(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	int error;

	if (maps < 0)
		return false;
	sys(munlockall);
	error = lock_mappings(maps, flags);
	sys(close, maps);
	if (!error && flags & MCL_FUTURE)
		error = (int)sys(mlockall, flags & ~MCL_CURRENT);
	if (error)
		sys(munlockall);
	return !error;
}

INTERPOSE int mlockall(int flags)
{
	bool current = (flags & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT;

	return current && invitation_stands() && lock_programs_own(flags) ? 0
	                                                                  : NEXT(mlockall)(flags);
}
