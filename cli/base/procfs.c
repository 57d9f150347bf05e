#include "cli/base/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/clock.h"
#include "cli/base/text.h"

#define PATH_SIZE 64
#define STAT_PROCESSOR 39

/* Reads what fits, and terminates it. Returns its length, which is 0 on failure. */
static size_t read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : max(read(fd, text, size - 1), (ssize_t)0);

	if (fd >= 0)
		close(fd);
	text[length] = 0;
	return (size_t)length;
}

static uint64_t namespace_of(int pid, const char *kind)
{
	char path[PATH_SIZE];
	struct stat file;

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, kind);
	return stat(path, &file) ? 0 : file.st_ino;
}

uint64_t proc_pid_namespace(int pid)
{
	return namespace_of(pid, "pid");
}

bool proc_is_same_container(int pid, int other)
{
	char path[PATH_SIZE], groups[2][4096];

	for (size_t i = 0; i < 2; i++) {
		snprintf(path, sizeof(path), "/proc/%d/cgroup", i ? other : pid);
		read_text(path, groups[i], sizeof(groups[i]));
	}
	return !strcmp(groups[0], groups[1]) &&
	       namespace_of(pid, "mnt") == namespace_of(other, "mnt");
}

const char *proc_status_text(int tid, const char *name)
{
	static char status[1 << 16];
	char text[PATH_SIZE], *field;

	snprintf(text, sizeof(text), "/proc/%d/status", tid);
	read_text(text, status, sizeof(status));
	snprintf(text, sizeof(text), "\n%s:\t", name);
	field = strstr(status, text);
	if (!field)
		return "\t";
	*strchrnul(field + 1, '\n') = 0;
	return strchr(field, '\t');
}

long proc_status_number(int tid, const char *name)
{
	return strtol(proc_status_text(tid, name), NULL, 10);
}

uint64_t proc_status_mask(int tid, const char *name)
{
	return strtoull(proc_status_text(tid, name), NULL, 16);
}

long proc_filters(int tid)
{
	return proc_status_number(tid, "Seccomp") ? proc_status_number(tid, "Seccomp_filters") ?: 1
	                                          : 0;
}

int proc_state(int tid)
{
	return proc_status_text(tid, "State")[1];
}

bool proc_syscall(int tid, struct proc_syscall *call)
{
	char path[PATH_SIZE], text[256], *at;

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	read_text(path, text, sizeof(text));
	call->number = strtol(text, &at, 10);
	if (at == text || call->number < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(call->arguments); i++)
		call->arguments[i] = strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->pc = strtoull(at, &at, 16);
	return true;
}

/* The last of a thread's ids, which is the one that it knows itself by. */
static int innermost_id(int tid)
{
	return (int)strtol(strrchr(proc_status_text(tid, "NSpid"), '\t'), NULL, 10);
}

static pid_array ids_in(const char *folder)
{
	DIR *entries = opendir(folder);
	pid_array ids = { 0 };

	if (!entries)
		return ids;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		int id = (int)strtol(entry->d_name, NULL, 10);

		if (id)
			array_push(&ids, id);
	}
	closedir(entries);
	return ids;
}

static int find_in(const char *folder, uint64_t pid_namespace, int own_id)
{
	pid_array ids = ids_in(folder);
	int found = 0;

	array_for_each(id, &ids)
		if (!found && (!pid_namespace || proc_pid_namespace(*id) == pid_namespace) &&
		    innermost_id(*id) == own_id)
			found = *id;
	array_free(&ids);
	return found;
}

int proc_find_process(uint64_t pid_namespace, int own_pid)
{
	return find_in("/proc", pid_namespace, own_pid);
}

int proc_find_thread(int pid, int own_tid)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return find_in(path, 0, own_tid);
}

pid_array proc_all(void)
{
	return ids_in("/proc");
}

pid_array proc_children(int pid)
{
	pid_array ids = proc_all(), children = { 0 };

	array_for_each(id, &ids)
		if (proc_status_number(*id, "PPid") == pid)
			array_push(&children, *id);
	array_free(&ids);
	return children;
}

uint64_t proc_stat_number(int tid, unsigned number)
{
	char path[PATH_SIZE], text[1024];
	const char *at;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
	read_text(path, text, sizeof(text));
	at = strrchr(text, ')'); /* the end of the second field */
	for (unsigned field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

long proc_sleeps(int tid)
{
	return proc_status_number(tid, "voluntary_ctxt_switches");
}

/* When the scheduler last saw the thread run, in nanoseconds of its CPU's own clock; or 0. */
static uint64_t last_ran(const char *path)
{
	char text[512];
	const char *line;

	read_text(path, text, sizeof(text));
	line = strstr(text, "\nse.exec_start");
	line = line ? strchr(line, ':') : NULL;
	return line ? (uint64_t)(strtod(line + 1, NULL) * NSEC_PER_MSEC) : 0;
}

/* That clock, now. Each CPU's leaves out what a hypervisor has taken from it. */
static uint64_t clock_of_cpu(size_t cpu)
{
	cpu_set_t home, there;
	uint64_t now;

	CPU_ZERO(&there);
	CPU_SET(cpu, &there);
	if (sched_getaffinity(0, sizeof(home), &home) ||
	    sched_setaffinity(0, sizeof(there), &there))
		return 0;
	clock_ns(CLOCK_THREAD_CPUTIME_ID); /* brings the scheduler's figures up to date */
	now = last_ran("/proc/thread-self/sched");
	sched_setaffinity(0, sizeof(home), &home);
	return now;
}

struct proc_sleep proc_sleep(int tid)
{
	struct proc_sleep sleep = { .count = proc_sleeps(tid) };
	char path[PATH_SIZE];
	uint64_t then, now;

	snprintf(path, sizeof(path), "/proc/%d/sched", tid);
	then = last_ran(path);
	now = clock_of_cpu(proc_stat_number(tid, STAT_PROCESSOR));
	if (then && then <= now)
		sleep.since_ns = clock_ns(CLOCK_MONOTONIC) - (now - then);
	return sleep;
}

bool proc_scheduled(int tid, uint64_t *ran_ns, uint64_t *waited_ns)
{
	char path[PATH_SIZE], text[96], *next;

	snprintf(path, sizeof(path), "/proc/%d/schedstat", tid);
	if (!read_text(path, text, sizeof(text)))
		return false;
	*ran_ns = strtoull(text, &next, 10);
	*waited_ns = strtoull(next, NULL, 10);
	return true;
}

bool proc_thread_name(int pid, int tid, char name[THREAD_NAME_SIZE])
{
	char path[PATH_SIZE], text[THREAD_NAME_SIZE + 1];
	size_t length;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, tid);
	length = read_text(path, text, sizeof(text));
	if (!length)
		return false;
	memcpy(name, text, length);
	name[length - 1] = 0;
	return true;
}

enum program_match proc_match_program(int pid, const char *path)
{
	char link[PATH_SIZE], program[PATH_MAX] = "";
	size_t length = strlen(path);

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	if (readlink(link, program, sizeof(program) - 1) <= 0 ||
	    strncmp(program, path, length) != 0)
		return PROGRAM_OTHER;
	if (!program[length])
		return PROGRAM_SAME;
	return strcmp(program + length, PROC_DELETED) ? PROGRAM_OTHER : PROGRAM_DELETED;
}

char *proc_deleted_file(int pid, uint64_t address)
{
	char path[PATH_SIZE], *line = NULL, *place = NULL, *rest;
	uint64_t start, end = 0;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	while (maps && end <= address && getline(&line, &size, maps) > 0) {
		start = strtoull(line, &rest, 16);
		end = strtoull(rest + 1, NULL, 16);
		if (start <= address && address < end && strstr(line, PROC_DELETED "\n"))
			place = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start,
			                  end);
	}
	if (maps)
		fclose(maps);
	free(line);
	return place;
}

char *proc_command(int pid)
{
	char path[PATH_SIZE], text[4096], *line;
	ARRAY(char *) words = { 0 };
	size_t length;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	length = read_text(path, text, sizeof(text));
	if (!length)
		return NULL;
	/* A program that rewrites its arguments fills the rest of their room with zeros. */
	if (length > 3 && !text[length - 2] && !text[length - 3])
		while (length > 1 && !text[length - 2])
			length--;
	for (char *word = text; word < text + length; word += strlen(word) + 1)
		array_push(&words, word);
	array_push(&words, NULL);
	line = shell_line(words.items);
	array_free(&words);
	return line;
}
