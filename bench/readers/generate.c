/*
 * Writes to standard output a trace of about as many calls as its argument says: two threads that
 * serve requests by walking a fixed call graph at random, with durations that vary.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/session/compress.h"

#define THREADS 2
#define LAYERS 8
#define WIDTH 128
#define CALLEES 3
#define REQUESTS_PER_TURN 1000

static struct trace_writer *writer;
static uint64_t state = 1, now, calls;

static uint32_t next_random(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(state >> 40);
}

static void call(uint32_t layer, uint32_t column)
{
	uint32_t dice = next_random();

	calls++;
	now += 10 + dice % 16;
	trace_writer_enter(writer, layer * WIDTH + column, now);
	for (uint32_t i = 0; i < CALLEES && layer + 1 < LAYERS; i++)
		if (dice >> (4 + i) & 1)
			call(layer + 1, (column * CALLEES + i) % WIDTH);
	now += dice >> 8 ? 10 + (dice >> 8) % 32 : 100000;
	trace_writer_exit(writer, now);
}

static void define(void)
{
	char name[32];

	trace_writer_module(writer, &(struct trace_module_def){ .id = 1, .path = "generated" });
	trace_writer_process(writer, &(struct trace_process_def){ .id = 1, .pid = 1 });
	for (uint32_t id = 1; id <= THREADS; id++)
		trace_writer_thread(
			writer, &(struct trace_thread_def){ .id = id, .process = 1, .tid = id });
	for (uint32_t id = 1; id <= LAYERS * WIDTH; id++) {
		snprintf(name, sizeof(name), "function_%u", id);
		trace_writer_function(writer, &(struct trace_function_def){
						      .id = id, .module = 1, .symbol = name });
		trace_writer_edge(writer, id, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	uint64_t wanted = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
	struct trace_writer_stack *stacks[THREADS];
	struct trace_file_sink file;
	int error;

	trace_file_sink_init(&file, STDOUT_FILENO);
	writer = trace_writer_create(&file.sink);
	if (!writer)
		return 1;
	define();
	for (int i = 0; i < THREADS; i++)
		stacks[i] = trace_writer_stack_begin(writer, TRACE_STACK_THREAD);
	for (uint32_t turn = 0; calls < wanted; turn++) {
		trace_writer_switch(writer, stacks[turn % THREADS], turn % THREADS + 1);
		for (int i = 0; i < REQUESTS_PER_TURN; i++)
			call(0, next_random() % 4);
	}
	error = trace_writer_close(writer);
	trace_file_sink_release(&file);
	return error != 0;
}
