#include "record/restriction.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "abi/syscalls.h"
#include "arch_wrapper.h"
#include "base/memory.h"
#include "base/sandbox.h"
#include "base/string.h"
#include "base/sys.h"
#include "module/dynamic.h"
#include "module/module.h"
#include "record/lifetime.h"
#include "record/recorder.h"
#include "record/untraced.h"
#include "site/site.h"

/* A static executable has those that it uses. */
#pragma weak mlockall
#pragma weak prctl
#pragma weak prlimit
#pragma weak setrlimit
#pragma weak syscall

#define WRAPPERS 5

static const struct site_source wrappers = { .size = ARCH_SITE_SIZE,
	                                     .stub_size = ARCH_WRAPPER_STUB_SIZE,
	                                     .write_stub = arch_wrapper_stub,
	                                     .is_own = true };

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

static bool is_static(void)
{
	return !getauxval(AT_BASE) && module_at((uintptr_t)getauxval) == module_first();
}

static bool holds_wrappers(const struct module *module)
{
	return is_static() ? module->executable
	                   : !module->foreign && module_function(module, "gnu_get_libc_version");
}

/* The lowest entry of a wrapper above @after, or UINTPTR_MAX. */
static uintptr_t next_wrapper(const struct module *module, uintptr_t after)
{
	static const char *const names[WRAPPERS] = { "mlockall", "prctl", "prlimit", "setrlimit",
		                                     "syscall" };
	const void *linked[WRAPPERS] = { mlockall, prctl, prlimit, setrlimit, syscall };
	uintptr_t next = UINTPTR_MAX;

	for (size_t i = 0; i < WRAPPERS; i++) {
		uintptr_t entry =
			(uintptr_t)(is_static() ? linked[i] : module_function(module, names[i]));

		if (entry > after)
			next = min(next, entry);
	}
	return next;
}

static void add_wrappers(struct site_table *sites)
{
	for (uintptr_t entry = 0; (entry = next_wrapper(sites->module, entry)) != UINTPTR_MAX;) {
		uintptr_t call, address = arch_wrapper_site(entry, &call);

		if (address)
			site_add(sites, address, call);
	}
}

static void set_listeners(site_routine *routine)
{
	for_each_module(module) {
		bool create = routine && holds_wrappers(module);
		struct site_table *sites =
			site_table_of(module, &wrappers, WRAPPERS, create ? add_wrappers : NULL);

		for (size_t i = 0; sites && i < sites->count; i++)
			site_set_recorder(sites, &sites->sites[i], routine);
	}
}

void restrictions_watch(void)
{
	if (ARCH_WRAPPER_STUB_SIZE && (recorder.attached || (is_static() && !recorder.own)))
		set_listeners((site_routine *)before_call);
}

void restrictions_unwatch(void)
{
	set_listeners(NULL);
}
