/*
 * A task that shares both memory and thread-local data with its maker would share its ring too. One
 * with a thread pointer that is not libc's would have the runtime write to whatever lies there.
 */
#include <sched.h>
#include <stdarg.h>

#include "interpose/next.h"
#include "record/invitation.h"

INTERPOSE int clone(int (*fn)(void *), void *child_stack, int flags, void *arg, ...)
{
	void *parent_tid, *tls, *child_tid;
	va_list rest;

	/* Those that were not given are read from registers or the caller's frame, and not used. */
	va_start(rest, arg);
	parent_tid = va_arg(rest, void *);
	tls = va_arg(rest, void *);
	child_tid = va_arg(rest, void *);
	va_end(rest);
	if ((flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) == CLONE_VM && invitation_stands())
		invitation_share_thread();
	if (flags & CLONE_SETTLS)
		invitation_leave(UNTRACED_OWN_THREADS);
	return NEXT(clone)(fn, child_stack, flags, arg, parent_tid, tls, child_tid);
}
