/*
 * Writes a small trace that uses every feature of the format, compressed unless there is an
 * argument. The files beside it are its output as of each version, and are never to be made again
 * once that is released.
 */
#include <string.h>

#include "check.h"
#include "cli/session/compress.h"

#define AT(ns) (UINT64_C(1000000000) + (ns))
#define ID(function) ((function)*100000U + 7)

enum {
	MAIN,
	PARSE,
	HELPER,
	OTHER_HELPER,
	WAIT,
	SETJMP,
	TASK,
	HANDLER,
	SERVE,
	FUNCTIONS
};

static struct trace_writer *writer;

static void define_functions(void)
{
	static const char *const symbols[FUNCTIONS] = {
		"main", "_ZN2ns5parseEPKc", "helper", "helper", "wait_for", "setjmp",
		"task", "handler",          "serve",
	};

	trace_writer_module(writer, &(struct trace_module_def){ 1, "/usr/bin/sample", "c0ffee" });
	trace_writer_module(writer, &(struct trace_module_def){ 9, "/usr/lib/libio.so.1", "beef" });
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		struct trace_function_def function = {
			.id = ID(i),
			.module = i == WAIT ? 9 : 1,
			.symbol = symbols[i],
			.name = i == PARSE ? NULL : symbols[i],
			.file = i == OTHER_HELPER ? "src/other.c" : "src/sample.c",
			.line = 10 * (i + 1),
			.address = 0x1000 + 0x40 * i,
		};

		trace_writer_function(writer, &function);
		CHECK_EQ(trace_writer_edge(writer, ID(i), "src/sample.c", 100 + i), i);
	}
}

static void define_values(void)
{
	static const struct trace_field_def fields[] = {
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 0, TRACE_TYPE_STRING, 0, 0, .name = "text" },
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 1, TRACE_TYPE_SIGNED, 4, 0,
		  .name = "offset" },
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 2, TRACE_TYPE_UNSIGNED, 0, 0,
		  .name = "size" },
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 3, TRACE_TYPE_FLOAT, 4, 0, .name = "ratio" },
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 4, TRACE_TYPE_POINTER, 0, 0, .name = "out" },
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 5, TRACE_TYPE_BOOL, 1, 0, .name = "strict" },
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 6, TRACE_TYPE_CHAR, 1, 0, .name = "stop" },
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 7, TRACE_TYPE_STRING, 0, 0, .name = "name" },
		{ TRACE_PAYLOAD_ARGUMENTS, ID(PARSE), 8, TRACE_TYPE_OPAQUE, 0, 0,
		  .name = "options" },
		{ TRACE_PAYLOAD_RESULT, ID(PARSE), 0, TRACE_TYPE_ENUM, 4, 3, .name = NULL },
		{ TRACE_PAYLOAD_TRACEPOINT, 5, 0, TRACE_TYPE_SIGNED, 0, 0, .name = "id" },
		{ TRACE_PAYLOAD_TRACEPOINT, 5, 1, TRACE_TYPE_FLOAT, 0, 0, .name = "cost" },
	};

	trace_writer_tracepoint(writer, &(struct trace_tracepoint_def){ 5, 1, "db", "query" });
	trace_writer_enumerator(writer, &(struct trace_enumerator_def){ 3, UINT64_MAX, "FAILED" });
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		trace_writer_field(writer, &fields[i]);
}

static void write_main_thread(struct trace_writer_stack *stack)
{
	const struct {
		uint64_t words[9];
		char text[8];
	} arguments = { { 5 + TRACE_STRING_CUT, 0xabcdfffffffe, 42, 0x3fc00000, 0x7f00, 0x101, '\n',
		          TRACE_STRING_NULL, 0 },
		        "a \"b\"" };
	const uint64_t result = UINT32_MAX;

	trace_writer_switch(writer, stack, 1);
	trace_writer_partial(writer, MAIN, AT(0));
	trace_writer_arguments(writer, ID(PARSE), &arguments, sizeof(arguments));
	trace_writer_enter(writer, PARSE, AT(100));
	for (uint64_t i = 0; i < 50; i++) {
		trace_writer_enter(writer, HELPER, AT(200 + 20 * i));
		trace_writer_exit(writer, AT(210 + 20 * i));
	}
	for (uint64_t i = 0; i < 2; i++)
		trace_writer_hit(writer, 5, (uint64_t[]){ 7 - i, 0x3fb999999999999a }, 16,
		                 AT(1300 + i));
	trace_writer_flush(writer);
	trace_writer_mark(writer, "half way", 8, AT(1400));
	trace_writer_untimed(writer, SETJMP, AT(1500));
	trace_writer_enter(writer, HELPER, AT(1600));
	trace_writer_tail(writer, OTHER_HELPER, AT(1700));
	trace_writer_leave(writer, TRACE_END_JUMP, AT(2000));
	trace_writer_leave(writer, TRACE_END_JUMP, AT(2000));
	trace_writer_off_cpu(writer, 1, AT(3000), AT(8000), false);
	trace_writer_enter(writer, WAIT, AT(2500));
	trace_writer_leave(writer, TRACE_END_UNWIND, AT(8500));
	trace_writer_result(writer, ID(PARSE), &result, sizeof(result));
	trace_writer_exit(writer, AT(9100));
}

static void write_other_stacks(void)
{
	struct trace_writer_stack *coroutine =
		trace_writer_stack_begin(writer, TRACE_STACK_COROUTINE);
	struct trace_writer_stack *signal = trace_writer_stack_begin(writer, TRACE_STACK_SIGNAL);
	struct trace_writer_stack *worker = trace_writer_stack_begin(writer, TRACE_STACK_THREAD);

	trace_writer_switch(writer, coroutine, 1);
	trace_writer_enter(writer, TASK, AT(10000));
	trace_writer_switch(writer, signal, 1);
	trace_writer_enter(writer, HANDLER, AT(10500));
	trace_writer_leave(writer, TRACE_END_TAIL, AT(10600));
	trace_writer_stack_end(writer, signal);
	trace_writer_switch(writer, coroutine, 2);
	trace_writer_suspended(writer, AT(10200), AT(11000));
	trace_writer_exit(writer, AT(11300));

	trace_writer_switch(writer, worker, 2);
	trace_writer_enter(writer, WAIT, AT(12000));
	trace_writer_leave(writer, TRACE_END_LOST, AT(12400));
	trace_writer_lost(writer, 6, AT(13000));
	trace_writer_enter(writer, HELPER, AT(13100));
	trace_writer_exit(writer, AT(13150));
	trace_writer_outer_exit(writer, SERVE, TRACE_END_RETURN, AT(14000));
	trace_writer_enter(writer, SERVE, AT(15000));
	trace_writer_mark(writer, "last", 4, AT(15500));
	trace_writer_off_cpu(writer, 2, AT(16000), AT(17000), true);
}

/* What version 2 has added. */
static void write_costs_and_a_segment(void)
{
	struct trace_writer_stack *first = trace_writer_stack_begin(writer, TRACE_STACK_THREAD);
	struct trace_writer_stack *segment =
		trace_writer_stack_begin(writer, TRACE_STACK_COROUTINE);
	uint32_t grow;

	trace_writer_function(writer,
	                      &(struct trace_function_def){ ID(FUNCTIONS), 1, .symbol = "grow" });
	grow = trace_writer_edge(writer, ID(FUNCTIONS), NULL, 0);
	trace_writer_switch(writer, first, 1);
	trace_writer_enter(writer, grow, AT(18000));
	trace_writer_event_cost(writer, (struct event_cost){ 20 * COST_UNIT, 10 * COST_UNIT });
	trace_writer_switch(writer, segment, 1);
	trace_writer_enter(writer, grow, AT(18100));
	trace_writer_overhead(writer, 50 * COST_UNIT);
	trace_writer_exit(writer, AT(18400));
	trace_writer_segment(writer, segment, first);
	trace_writer_stack_end(writer, segment);
	trace_writer_switch(writer, first, 1);
	trace_writer_suspended(writer, AT(18100), AT(18400));
	trace_writer_exit(writer, AT(18500));
	trace_writer_run(writer, &(struct trace_run){ .filters = "-D 9" });
}

/* Seven calls of a function, and under them three that were only counted. */
static void write_a_group(void)
{
	static const struct trace_bucket buckets[] = { { 6, 240 }, { 1, 160 } };
	struct trace_writer_stack *stack = trace_writer_stack_begin(writer, TRACE_STACK_THREAD);
	uint32_t mix;

	trace_writer_function(
		writer, &(struct trace_function_def){ ID(FUNCTIONS + 1), 1, .symbol = "mix" });
	mix = trace_writer_edge(writer, ID(FUNCTIONS + 1), NULL, 0);
	trace_writer_switch(writer, stack, 1);
	trace_writer_fold(writer, mix,
	                  &(struct trace_fold){ .parked_ns = 25, .buckets = buckets, .count = 2 });
	trace_writer_fold(writer, mix, &(struct trace_fold){ .depth = 1, .untimed = 3 });
	trace_writer_group(writer, AT(18600), AT(19600), 0);
}

int main(int argc, char **argv)
{
	static const struct trace_note_def notes[] = {
		{ TRACE_NOTE_REMARK, 0, 0, "a remark" },
		{ TRACE_NOTE_MISSING, 0, 0, "libold.so has no sites" },
		{ TRACE_NOTE_DROPPED, ID(HELPER), AT(13200), "it cost 9%" },
		{ TRACE_NOTE_UNTIMED, ID(SETJMP), 0, "it reads its return address" },
		{ TRACE_NOTE_UNTRACED, 77, 0, "it is setuid" },
	};
	struct trace_writer_stack *stack;
	struct trace_file_sink file;

	(void)argv;
	trace_file_sink_init(&file, STDOUT_FILENO);
	if (argc > 1)
		file.sink.compress = NULL;
	writer = trace_writer_create(&file.sink);
	trace_writer_run(writer,
	                 &(struct trace_run){ "sample --all", "example.org", "A CPU",
	                                      "Linux 6.1.0 x86_64", "latent 0.1.0", "-A parse",
	                                      "tsc", NULL, 10, AT(0), UINT64_C(1700000000000000000),
	                                      .cpus = 4, .off_cpu = 1 });
	trace_writer_process(writer,
	                     &(struct trace_process_def){ 1, 40, 39, "sample", "sample --all" });
	trace_writer_thread(writer, &(struct trace_thread_def){ 1, 1, 40, NULL });
	trace_writer_thread(writer, &(struct trace_thread_def){ 2, 1, 41, NULL });
	define_functions();
	define_values();
	stack = trace_writer_stack_begin(writer, TRACE_STACK_THREAD);
	write_main_thread(stack);
	write_other_stacks();
	write_costs_and_a_segment();
	write_a_group();
	trace_writer_switch(writer, stack, 1);
	trace_writer_leave(writer, TRACE_END_UNFINISHED, AT(20000));

	trace_writer_thread(writer, &(struct trace_thread_def){ .id = 2, .name = "worker" });
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		trace_writer_note(writer, &notes[i]);
	trace_writer_run(writer, &(struct trace_run){ .reason = "core dumped",
	                                              .end_ns = AT(20000),
	                                              .ending = TRACE_ENDING_SIGNAL,
	                                              .status = 6 });
	CHECK(!trace_writer_close(writer));
	trace_file_sink_release(&file);
	return 0;
}
