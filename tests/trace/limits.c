/* The limits that docs/trace-format.md states. With an argument, also the one that takes 1.5 GB. */
#include <errno.h>
#include <sys/mman.h>

#include "check.h"
#include "cli/analysis/profile.h"
#include "cli/session/compress.h"

static struct trace_file_sink file;
static struct trace_writer *writer;

/* Every edge leads to the one function. */
static void begin(uint32_t edges)
{
	trace_file_sink_init(&file, memfd_create("trace", 0));
	writer = trace_writer_create(&file.sink);
	CHECK(writer);
	trace_writer_thread(writer, &(struct trace_thread_def){ .id = 1, .tid = 1 });
	trace_writer_function(writer, &(struct trace_function_def){ .id = 1, .symbol = "f" });
	while (edges--)
		trace_writer_edge(writer, 1, NULL, 0);
	trace_writer_switch(writer, trace_writer_stack_begin(writer, TRACE_STACK_THREAD), 1);
}

static struct call_stats read_back(int error, uint32_t max_depth)
{
	struct profile profile = { 0 };
	struct call_stats stats;
	struct trace *trace;
	void *bytes;

	CHECK_EQ(trace_writer_close(writer), error);
	bytes = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, file.fd, 0);
	trace = trace_open_memory("limits", bytes, file.size);
	CHECK(!trace->error && !profile_read(&profile, trace, NULL, false));
	CHECK_EQ(trace->cut, error != 0);
	CHECK_EQ(trace->damaged_chunks, 0);
	CHECK_EQ(profile.rows.count, 1);
	CHECK_EQ(profile.max_depth, max_depth);
	stats = profile.rows.items->stats;
	profile_free(&profile);
	trace_close(trace);
	munmap(bytes, file.size);
	close(file.fd);
	trace_file_sink_release(&file);
	return stats;
}

static void deeper_calls_are_untimed(void)
{
	const uint32_t calls = TRACE_MAX_DEPTH + 3;
	struct call_stats stats;
	uint64_t ns = 0;

	begin(1);
	for (uint32_t i = 0; i < calls; i++)
		trace_writer_enter(writer, 0, ++ns);
	for (uint32_t i = 0; i < calls; i++)
		trace_writer_exit(writer, ++ns);
	stats = read_back(0, TRACE_MAX_DEPTH);
	CHECK_EQ(stats.calls, calls);
	CHECK_EQ(stats.untimed, 3);
	CHECK_EQ(stats.unfinished, 0);
	CHECK_EQ(stats.total_ns, ns - 1);
}

/* Edges and times of one, two and three bytes, and times of four. */
static void numbers_of_every_length(void)
{
	const uint32_t edges = 20000;
	struct call_stats stats;
	uint64_t ns = 1, total = 0;

	begin(edges);
	for (uint32_t edge = 0; edge < edges; edge++) {
		uint64_t duration = (UINT64_C(1) << edge % 24) - edge / 24 % 2;

		trace_writer_enter(writer, edge, ns);
		trace_writer_tail(writer, edge, ns + 1);
		trace_writer_exit(writer, ns += 1 + duration);
		trace_writer_exit(writer, ns);
		total += 1 + duration;
	}
	stats = read_back(0, 2);
	CHECK_EQ(stats.calls, 2 * edges);
	CHECK_EQ(stats.total_ns, total);
	CHECK_EQ(stats.self_ns, total);
}

static void too_many_stacks_stop_the_writer(void)
{
	begin(1);
	trace_writer_enter(writer, 0, 1);
	trace_writer_exit(writer, 2);
	for (uint32_t stacks = 1; stacks < TRACE_MAX_STACKS; stacks++)
		CHECK(trace_writer_stack_begin(writer, TRACE_STACK_COROUTINE));
	CHECK_EQ(trace_writer_flush(writer), 0);
	CHECK(!trace_writer_stack_begin(writer, TRACE_STACK_COROUTINE));
	CHECK_EQ(read_back(-EOVERFLOW, 1).calls, 1);
}

int main(int argc, char **argv)
{
	(void)argv;
	numbers_of_every_length();
	deeper_calls_are_untimed();
	if (argc > 1)
		too_many_stacks_stop_the_writer();
	return 0;
}
