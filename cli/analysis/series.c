#include "cli/analysis/series.h"

#include <string.h>
#include <sys/stat.h>

struct series_member {
	const char *path;
	char *host;
	struct trace_run run; /* only its numbers */
	uint32_t pid;         /* if it has but one process */
	bool from_start;      /* it has all that its run had recorded */
	bool needless;        /* a later one has all of it */
	uint64_t counted_ns;
	size_t position; /* among the files as they were given */
	size_t leader;   /* the first position of a file of its run */
};

/* A pipe can be read only once, so it stands by itself. */
static void describe(struct series_member *member)
{
	struct trace *trace;
	struct stat file;

	if (!strcmp(member->path, "-") || stat(member->path, &file) || !S_ISREG(file.st_mode))
		return;
	trace = trace_open(member->path);
	if (!trace->error && trace->run.start_ns && trace->run.end_ns) {
		member->host = xstrdup(trace->run.host);
		member->run = trace->run;
		member->from_start = trace->version > 1 && !trace->overwritten && !trace->cut &&
		                     !trace->damaged_chunks;
		member->pid = trace->processes.count == 1 ? trace->processes.items[0]->pid : 0;
	}
	trace_close(trace);
}

static bool same_run(const struct series_member *a, const struct series_member *b)
{
	return a->run.start_ns == b->run.start_ns && a->host && b->host &&
	       !strcmp(a->host, b->host);
}

static int compare_members(const void *left, const void *right)
{
	const struct series_member *a = left, *b = right;

	if (a->leader != b->leader)
		return a->leader < b->leader ? -1 : 1;
	if (a->run.end_ns != b->run.end_ns)
		return a->run.end_ns < b->run.end_ns ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

/* Each snapshot has its own idea of the clock's rate, so the end is found again by its ticks. */
static uint64_t end_as_seen(const struct trace_run *earlier, const struct trace_run *later)
{
	unsigned __int128 ticks = later->end_ticks - earlier->end_ticks;

	if (!earlier->end_ticks || later->end_ticks < earlier->end_ticks)
		return earlier->end_ns;
	return later->end_ns - min((uint64_t)(ticks * later->tick_scale >> 32), later->end_ns);
}

/* A program that records itself and forks has one run, but rings for each process. */
static bool overlaps(const struct series_member *earlier, const struct series_member *later)
{
	return earlier->run.ending == TRACE_ENDING_SNAPSHOT && !earlier->needless &&
	       (!earlier->pid || !later->pid || earlier->pid == later->pid);
}

/* Returns the end of the snapshot that @at goes on from, or 0 if it can replace them all. */
static uint64_t follow_earlier(struct series_member *members, size_t at)
{
	const struct series_member *later = &members[at];

	while (at-- && members[at].leader == later->leader) {
		if (!overlaps(&members[at], later))
			continue;
		if (!later->from_start)
			return end_as_seen(&members[at].run, &later->run);
		members[at].needless = true;
	}
	return 0;
}

struct series_file *series_order(char *const *paths, size_t count)
{
	struct series_file *files = xcalloc(count + 1, sizeof(*files)), *next = files;
	struct series_member *members = xcalloc(count, sizeof(*members));

	for (size_t i = 0; i < count; i++) {
		struct series_member *member = &members[i];

		*member = (struct series_member){ .path = paths[i], .position = i };
		if (count > 1)
			describe(member);
		while (member->leader < i && !same_run(&members[member->leader], member))
			member->leader++;
	}
	qsort(members, count, sizeof(*members), compare_members);
	for (size_t i = 0; i < count; i++)
		members[i].counted_ns = follow_earlier(members, i);
	for (size_t i = 0; i < count; i++) {
		if (!members[i].needless)
			*next++ = (struct series_file){ members[i].path, members[i].counted_ns };
		free(members[i].host);
	}
	free(members);
	return files;
}
