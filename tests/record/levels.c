/*
 * record-levels LOWEST COMMAND...: as `latent record -R step=int`, but every function except tick()
 * goes round the levels from number LOWEST up. Each stays until a thread has filled two blocks.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "cli/session/launch.h"
#include "trace/write/file.h"

static enum level lowest, level = LEVEL_VALUES;
static uint32_t blocks_before;

static uint32_t blocks_filled(const struct tracer *tracer)
{
	uint32_t blocks = 0;

	array_for_each(task, &tracer->tasks.live)
		blocks += (*task)->thread.ring.slot->taken_blocks +
		          (*task)->thread.ring.slot->folded_blocks;
	return blocks;
}

static void move_on(struct tracer *tracer)
{
	const struct code_file *file;

	if (blocks_filled(tracer) - blocks_before < 2 * tracer->tasks.live.count + 2)
		return;
	blocks_before = blocks_filled(tracer);
	level = level == LEVEL_VALUES ? lowest : level + 1;
	file = catalog_item(&tracer->planner.catalog.files, 0);
	for (uint32_t i = 0; i < file->count; i++)
		if (strcmp(code_file_function(file, i)->symbol, "tick") != 0 &&
		    !levels_set(&tracer->levels, file->first_function + i, level, "a test"))
			abort();
}

int main(int argc, char **argv)
{
	struct trace_file_sink file;
	struct record_settings settings = {
		.viewer = &(struct record_viewer){ .sink = &file.sink, .round = move_on },
		.on_full = ON_FULL_WAIT,
		.clock = CLOCK_CHOICE_BEST,
		.buffer = 1 << 20,
		.max_overhead = -1,
	};

	if (argc < 3 || option_set_result(NULL, &settings.selection.values.results, "step=int"))
		return 2;
	lowest = (enum level)strtol(argv[1], NULL, 10);
	trace_file_sink_plain(&file, open("trace.latent", O_WRONLY | O_CREAT | O_TRUNC, 0600));
	return record_command(&settings, argv + 2);
}
