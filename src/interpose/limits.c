#include "interpose/limits.h"

#include <sys/resource.h>
#include <sys/types.h>

#include "base/sys.h"
#include "interpose/next.h"

#define MEGABYTE ((rlim_t)1 << 20)
#define RUNTIME_ROOM (4 * MEGABYTE)
#define LOADING_ROOM (48 * MEGABYTE) /* until its space has become a reserve */
#define SPARE_ROOM (16 * MEGABYTE)

/* What the program last set RLIMIT_AS to, and what the kernel was given for that. */
static struct rlimit asked, given;

static rlim_t own_space(const struct invitation *invitation)
{
	return invitation->size + RUNTIME_ROOM;
}

uint64_t limits_soft(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	sys(prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

bool limits_leave_room(const struct invitation *invitation)
{
	return limits_soft(RLIMIT_AS) >= max(own_space(invitation), LOADING_ROOM) + SPARE_ROOM &&
	       limits_soft(RLIMIT_DATA) >= 2 * RUNTIME_ROOM;
}

static rlim_t widen(rlim_t limit, rlim_t ceiling)
{
	rlim_t extra = own_space(invitation_get());

	return limit < ceiling ? limit + min(extra, ceiling - limit) : limit;
}

/* libc accepts a null limit, though its headers tell the compiler that there is none. */
static bool is_given(const void *volatile pointer)
{
	return pointer;
}

static void narrow(struct rlimit *limit)
{
	if (limit->rlim_cur == given.rlim_cur)
		limit->rlim_cur = asked.rlim_cur;
	if (limit->rlim_max == given.rlim_max)
		limit->rlim_max = asked.rlim_max;
}

/* Any other request goes to libc as it is, which then also finds any error in it. */
static bool needs_widening(const struct rlimit *wanted)
{
	return is_given(wanted) && wanted->rlim_cur <= wanted->rlim_max && invitation_stands();
}

static int set_widened(const struct rlimit *wanted)
{
	struct rlimit limit = { 0 };
	rlim_t ceiling;

	if (NEXT(getrlimit)(RLIMIT_AS, &limit))
		return -1;
	ceiling = limit.rlim_max;
	narrow(&limit);
	/* Only a raise may need the privilege for one. */
	if (wanted->rlim_max > limit.rlim_max)
		ceiling = RLIM_INFINITY;
	limit = (struct rlimit){ widen(wanted->rlim_cur, ceiling),
		                 widen(wanted->rlim_max, ceiling) };
	if (NEXT(setrlimit)(RLIMIT_AS, &limit))
		return -1;
	asked = *wanted;
	given = limit;
	return 0;
}

INTERPOSE int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *new_limit,
                      struct rlimit *old_limit)
{
	struct rlimit wanted; /* the two limits may be one variable */

	if (resource != RLIMIT_AS || (pid && pid != sys(getpid)))
		return NEXT(prlimit)(pid, resource, new_limit, old_limit);
	if (new_limit)
		wanted = *new_limit;
	if (old_limit && NEXT(prlimit)(pid, resource, NULL, old_limit))
		return -1;
	if (old_limit)
		narrow(old_limit);
	if (!new_limit)
		return 0;
	return needs_widening(&wanted) ? set_widened(&wanted)
	                               : NEXT(prlimit)(pid, resource, &wanted, NULL);
}

INTERPOSE int setrlimit(__rlimit_resource_t resource, const struct rlimit *rlimits)
{
	if (resource == RLIMIT_AS && needs_widening(rlimits))
		return set_widened(rlimits);
	return NEXT(setrlimit)(resource, rlimits);
}

INTERPOSE int getrlimit(__rlimit_resource_t resource, struct rlimit *rlimits)
{
	int result = NEXT(getrlimit)(resource, rlimits);

	if (!result && resource == RLIMIT_AS && is_given(rlimits))
		narrow(rlimits);
	return result;
}

/* Where pointers have 64 bits, the two kinds of limit are one. */
INTERPOSE int prlimit64(pid_t pid, enum __rlimit_resource resource,
                        const struct rlimit64 *new_limit, struct rlimit64 *old_limit)
	__attribute__((alias("prlimit")));
INTERPOSE int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *rlimits)
	__attribute__((alias("setrlimit")));
INTERPOSE int getrlimit64(__rlimit_resource_t resource, struct rlimit64 *rlimits)
	__attribute__((alias("getrlimit")));
