#include "cli/session/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_child(idtype_t which, int pid)
{
	siginfo_t info;

	return !waitid(which, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

void descendants_begin(struct descendants *descendants)
{
	*descendants = (struct descendants){ 0 };
	if (has_child(P_ALL, 0))
		descendants->strangers = proc_children(getpid());
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static int *find_stranger(const struct descendants *descendants, int pid)
{
	array_for_each(stranger, &descendants->strangers)
		if (*stranger == pid)
			return stranger;
	return NULL;
}

int descendants_reap(struct descendants *descendants, int *status)
{
	int pid = max(waitpid(-1, status, WNOHANG | __WALL), 0);
	int *stranger = find_stranger(descendants, pid);

	if (stranger)
		*stranger = descendants->strangers.items[--descendants->strangers.count];
	return pid;
}

/* Every descendant is or has come from a child, which stays listed until it is reaped. */
static int find_descendant(const struct descendants *descendants)
{
	pid_array children = proc_children(getpid());
	int found = 0;

	array_for_each(child, &children)
		if (!find_stranger(descendants, *child))
			found = *child;
	array_free(&children);
	return found;
}

bool descendants_remain(struct descendants *descendants)
{
	if (!descendants->strangers.count)
		return has_child(P_ALL, 0);
	if (!descendants->known || !has_child(P_PID, descendants->known))
		descendants->known = find_descendant(descendants);
	return descendants->known;
}

void descendants_free(struct descendants *descendants)
{
	array_free(&descendants->strangers);
}
