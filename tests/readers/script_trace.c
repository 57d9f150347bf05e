/*
 * Writes to standard output the trace that a script on standard input describes, so that tests
 * know every time in it. A line is a verb, up to four numbers and up to two texts, with tabs
 * between them; texts are in hex. scripted.py writes such scripts.
 */
#include <string.h>

#include "check.h"
#include "cli/session/compress.h"
#include "heap/memory.h"

#define NUMBERS 4
#define TEXTS 2

struct line {
	const char *verb;
	uint64_t wide[NUMBERS];
	uint32_t number[NUMBERS];
	char *text[TEXTS];
	size_t size[TEXTS];
};

static struct trace_writer *writer;
static ARRAY(struct trace_writer_stack *) stacks;

static size_t unhex(char *text)
{
	size_t size = strlen(text) / 2;

	for (size_t i = 0; i < size; i++)
		text[i] = (char)strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	text[size] = 0;
	return size;
}

static struct line parse(char *rest)
{
	struct line line = { .verb = strsep(&rest, "\t") };

	for (int i = 0; i < NUMBERS; i++) {
		CHECK(rest);
		line.wide[i] = strtoull(strsep(&rest, "\t"), NULL, 10);
		line.number[i] = (uint32_t)line.wide[i];
	}
	for (int i = 0; i < TEXTS; i++) {
		CHECK(rest);
		line.text[i] = strsep(&rest, "\t\n");
		line.size[i] = unhex(line.text[i]);
	}
	return line;
}

#define IS(name) (!strcmp(line->verb, name))
#define DEFINE(what, ...) trace_writer_##what(writer, &(struct trace_##what##_def){ __VA_ARGS__ })

static bool define(const struct line *line)
{
	const uint32_t *n = line->number;
	const char *a = line->text[0], *b = line->text[1];

	if (IS("run"))
		trace_writer_run(writer, &(struct trace_run){ .command = a, .off_cpu = n[0] });
	else if (IS("snapshot"))
		trace_writer_run(writer, &(struct trace_run){ .reason = a,
		                                              .ending = TRACE_ENDING_SNAPSHOT });
	else if (IS("module"))
		DEFINE(module, n[0], a, b);
	else if (IS("function"))
		DEFINE(function, n[0], n[1], a, a, b, n[2], n[0], NULL);
	else if (IS("edge"))
		trace_writer_edge(writer, n[0], a, n[1]);
	else if (IS("process"))
		DEFINE(process, n[0], n[1], 1, a, a);
	else if (IS("thread"))
		DEFINE(thread, n[0], n[1], n[2], a);
	else if (IS("tracepoint"))
		DEFINE(tracepoint, n[0], n[1], a, b);
	else if (IS("field"))
		DEFINE(field, n[0], n[1], n[2], n[3], .name = a);
	else if (IS("stack"))
		array_push(&stacks, trace_writer_stack_begin(writer, n[0]));
	else
		return false;
	return true;
}

static bool act(const struct line *line)
{
	const uint32_t *n = line->number;
	const uint64_t *wide = line->wide;

	if (IS("enter"))
		trace_writer_enter(writer, n[0], wide[1]);
	else if (IS("leave"))
		trace_writer_leave(writer, n[0], wide[1]);
	else if (IS("tail"))
		trace_writer_tail(writer, n[0], wide[1]);
	else if (IS("untimed"))
		trace_writer_untimed(writer, n[0], wide[1]);
	else if (IS("partial"))
		trace_writer_partial(writer, n[0], wide[1]);
	else if (IS("switch"))
		trace_writer_switch(writer, *array_at(&stacks, n[0]), n[1]);
	else if (IS("suspended"))
		trace_writer_suspended(writer, wide[0], wide[1]);
	else if (IS("lost"))
		trace_writer_lost(writer, wide[0], wide[1]);
	else if (IS("mark"))
		trace_writer_mark(writer, line->text[0], line->size[0], wide[0]);
	else if (IS("hit"))
		trace_writer_hit(writer, n[0], line->text[0], line->size[0], wide[1]);
	else if (IS("arguments"))
		trace_writer_arguments(writer, n[0], line->text[0], line->size[0]);
	else if (IS("result"))
		trace_writer_result(writer, n[0], line->text[0], line->size[0]);
	else if (IS("off"))
		trace_writer_off_cpu(writer, n[0], wide[1], wide[2], n[3]);
	else
		return false;
	return true;
}

int main(void)
{
	struct trace_file_sink file;
	size_t room = 0;
	char *text = NULL;

	trace_file_sink_init(&file, STDOUT_FILENO);
	writer = trace_writer_create(&file.sink);
	CHECK(writer);
	while (getline(&text, &room, stdin) > 0) {
		struct line line = parse(text);

		CHECK(act(&line) || define(&line));
	}
	free(text);
	CHECK_EQ(trace_writer_close(writer), 0);
	trace_file_sink_release(&file);
	return 0;
}
