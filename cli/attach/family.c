#include "cli/attach/family.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/attach/remote.h"

#define STAT_PARENT 4
#define STAT_START 22

static uint64_t tick_ns(void)
{
	return NSEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK);
}

static uint64_t birth_of(int pid)
{
	return proc_stat_number(pid, STAT_START) * tick_ns();
}

/* The first thread that is alive, or 0. */
static int thread_of(int pid)
{
	id_array threads = remote_threads(&(struct remote){ .pid = pid });
	int tid = 0;

	array_for_each(each, &threads)
		tid = tid ?: thread_is_exiting(*each) ? 0 : *each;
	array_free(&threads);
	return tid;
}

static void meet(struct family_member *member)
{
	char *path = xasprintf("/proc/%d/mem", thread_of(member->pid));

	close(member->memory);
	member->memory = open(path, O_RDONLY | O_CLOEXEC);
	member->state = MEMBER_NEW;
	free(path);
}

/* This command may itself descend from a process that it was given. */
static struct family_member *add_member(struct family *family, int pid)
{
	array_for_each(member, &family->members)
		if (member->pid == pid)
			return NULL;
	if (pid == getpid())
		return NULL;
	return array_push(
		&family->members,
		(struct family_member){ .pid = pid, .born_ns = birth_of(pid), .memory = -1 });
}

void family_add(struct family *family, int pid)
{
	struct family_member *member = add_member(family, pid);
	struct rlimit files;

	if (!member)
		return;
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	member->named = true;
	meet(member);
}

static pid_array children_of(int pid)
{
	id_array threads = remote_threads(&(struct remote){ .pid = pid });
	pid_array children = { 0 };
	char *word = NULL;
	size_t size = 0;

	array_for_each(tid, &threads) {
		char *path = xasprintf("/proc/%d/task/%d/children", pid, *tid);
		FILE *list = fopen(path, "re");

		while (list && getdelim(&word, &size, ' ', list) > 0)
			array_push(&children, (int)strtol(word, NULL, 10));
		if (list)
			fclose(list);
		free(path);
	}
	free(word);
	array_free(&threads);
	return children;
}

bool process_has_children(int pid)
{
	pid_array children = children_of(pid);
	bool any = children.count;

	array_free(&children);
	return any;
}

/* Returns whether it is still a member. */
static bool update_member(const struct family *family, struct family_member *member)
{
	bool lives;

	if (member->memory >= 0 && remote_is_there(&(struct remote){ .memory = member->memory }))
		return true;
	lives = thread_of(member->pid) && birth_of(member->pid) == member->born_ns;
	if (lives && member->memory < 0 && member->state != MEMBER_YOUNG)
		return true;
	if (member->named && member->state == MEMBER_RECORDED && family->lost)
		family->lost(member->pid, !lives);
	if (!lives || !family->tree) {
		close(member->memory);
		return false;
	}
	meet(member);
	return true;
}

void family_update(struct family *family, bool is_first)
{
	size_t kept = 0;

	array_for_each(member, &family->members)
		if (update_member(family, member))
			family->members.items[kept++] = *member;
	family->members.count = kept;
	for (size_t i = 0; family->tree && i < family->members.count; i++) {
		pid_array children = children_of(family->members.items[i].pid);

		array_for_each(pid, &children) {
			struct family_member *child = add_member(family, *pid);

			if (child && is_first)
				meet(child);
		}
		array_free(&children);
	}
}

void family_free(struct family *family)
{
	array_for_each(member, &family->members)
		close(member->memory);
	array_free(&family->members);
}

bool process_maps_arena(int pid, ino_t inode)
{
	char *path = xasprintf("/proc/%d/maps", thread_of(pid)), *line = NULL;
	char *number = xasprintf(" %ju ", (uintmax_t)inode);
	FILE *file = fopen(path, "re");
	bool found = false;
	size_t size = 0;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, number) && strstr(line, "/memfd:latent ");
	if (file)
		fclose(file);
	free(line);
	free(number);
	free(path);
	return found;
}

pid_array processes_with_arena(ino_t inode, uint64_t since_ns)
{
	pid_array all = proc_all(), found = { 0 };

	/* This command and its errands map it too. */
	array_for_each(pid, &all)
		if (birth_of(*pid) + tick_ns() > since_ns && *pid != getpid() &&
		    (int)proc_stat_number(*pid, STAT_PARENT) != getpid() &&
		    process_maps_arena(*pid, inode))
			array_push(&found, *pid);
	array_free(&all);
	return found;
}
