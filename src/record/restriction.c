#include "record/restriction.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <unistd.h>

#include "abi/syscalls.h"
#include "base/memory.h"
#include "base/sandbox.h"
#include "base/string.h"
#include "base/sys.h"
#include "record/lifetime.h"
#include "record/recorder.h"
#include "record/untraced.h"
#include "record/wrappers.h"

/* A static executable has those that it uses. */
#pragma weak mlockall
#pragma weak prctl
#pragma weak prlimit
#pragma weak setrlimit
#pragma weak syscall

static const struct wrapper_set restricting = {
	WRAPPER_SOURCE,
	{ WRAPPER(mlockall), WRAPPER(prctl), WRAPPER(prlimit), WRAPPER(setrlimit),
	  WRAPPER(syscall) },
};

static enum restriction restriction_by_prctl(int option, long value)
{
	if (option == PR_SET_SECCOMP && value == SECCOMP_MODE_FILTER)
		return RESTRICTS_BY_FILTER;
	if (option == PR_SET_SECCOMP && value == SECCOMP_MODE_STRICT)
		return RESTRICTS_STRICTLY;
	return option == PR_SET_TSC && value == PR_TSC_SIGSEGV ? RESTRICTS_COUNTER
	                                                       : RESTRICTS_NOTHING;
}

enum restriction restriction_of(long number, const long words[3])
{
	int first = (int)words[0], second = (int)words[1];

	if (number == SYS_prctl)
		return restriction_by_prctl(first, words[1]);
	if (number == SYS_seccomp && first == SECCOMP_SET_MODE_FILTER)
		return RESTRICTS_BY_FILTER;
	/* With flags it fails, which is how libseccomp asks whether the kernel has the call. */
	if (number == SYS_seccomp && first == SECCOMP_SET_MODE_STRICT && !second)
		return RESTRICTS_STRICTLY;
	if (number == SYS_mlockall && (first & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT)
		return RESTRICTS_BY_LOCKING;
	if (number == SYS_prlimit64 && second == RLIMIT_AS && words[2])
		return RESTRICTS_ADDRESS_SPACE;
	return RESTRICTS_NOTHING;
}

static bool leave(enum untraced_reason reason)
{
	if (recorder_generation() != GENERATION_OFF)
		untraced_add(recorder_process.pid, reason, program_invocation_name);
	return record_try_ending();
}

static bool can_detach_later(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtime_syscalls); i++)
		if (runtime_syscalls[i].use == SYSCALL_ALWAYS &&
		    !sandbox_allows(runtime_syscalls[i].number, runtime_syscalls[i].arguments))
			return false;
	return true;
}

static void before_filter(const struct sock_fprog *program)
{
	struct sandbox_filter *filter = sandbox_add(program);

	if (!filter || !recorder.attached || can_detach_later())
		return;
	sandbox_retract(filter);
	leave(UNTRACED_FILTER);
	sandbox_add(program);
}

/* The kernel is asked with the program's own call, in the form that fills nothing. */
static bool can_lock_all(long number, long flags)
{
	return !sys_call(number, flags | MCL_ONFAULT, 0, 0, 0, 0, 0);
}

/* The child of a vfork() shares the recording, and sets the limit for what it will exec. */
static bool lowers_own_limit(int pid, const struct rlimit *wanted)
{
	struct rlimit limit = { 0 };
	long self = sys(getpid);

	sys(prlimit64, 0, RLIMIT_AS, NULL, &limit);
	return (!pid || pid == self) && (!recorder_process.pid || recorder_process.pid == self) &&
	       memory_compare((uintptr_t)wanted, 0) != -EFAULT && wanted->rlim_cur < limit.rlim_cur;
}

static void before_call(long number, const long words[3])
{
	switch (restriction_of(number, words)) {
	case RESTRICTS_BY_FILTER:
		before_filter((const void *)words[2]);
		break;
	case RESTRICTS_STRICTLY:
		if (!leave(UNTRACED_NO_COUNTER))
			sandbox_close();
		break;
	case RESTRICTS_COUNTER:
		leave(UNTRACED_NO_COUNTER);
		break;
	case RESTRICTS_BY_LOCKING:
		if (!can_lock_all(number, words[0]))
			leave(UNTRACED_MEMORY);
		break;
	case RESTRICTS_ADDRESS_SPACE:
		if (lowers_own_limit((int)words[0], (const void *)words[2]))
			leave(UNTRACED_MEMORY);
		break;
	case RESTRICTS_NOTHING:
		break;
	}
}

void restrictions_watch(void)
{
	if (recorder.attached || (wrappers_are_static() && !recorder.own))
		wrappers_listen(&restricting, before_call);
}

void restrictions_unwatch(void)
{
	wrappers_listen(&restricting, NULL);
}
