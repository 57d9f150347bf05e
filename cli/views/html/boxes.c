#include "cli/views/html/boxes.h"

#include <inttypes.h>

#include "cli/analysis/reader.h"
#include "cli/base/text.h"
#include "cli/base/value_text.h"
#include "cli/views/html/part.h"

#define MOST_BYTES (40 << 20)

enum box_op {
	OP_CLOSE,
	OP_LANE, /* and its index */
	OP_NOTE,
	OP_OPEN = OP_NOTE + (int)BOX_NOTES
};

enum {
	PART_LANES,
	PART_OPS,
	PART_NUMBERS,
	PART_TEXTS
};

enum {
	RUN_STARTS,
	RUN_ENDS,
	RUN_OVERHEADS,
	RUNS
};

/* The numbers of the boxes of one kind or edge. They are alike, so they compress best together. */
struct series {
	int row;
	uint32_t edge;
	bool recursive;
	byte_array runs[RUNS];
};

struct box_row {
	uint32_t boxes;
	uint32_t label; /* of the open one */
};

struct lane {
	const struct trace_thread *thread;
	uint64_t stack, now;
	uint32_t index, kind, depth;
	ARRAY(struct box_row) rows;
};

/* How some calls began and ended. */
struct remark {
	uint16_t flags, end;
};

static void put_bytes(struct boxes *boxes, byte_array *array, const void *bytes, size_t size)
{
	boxes->size += size;
	if (boxes->size > MOST_BYTES)
		return;
	array_reserve(array, array->count + size);
	memcpy(array->items + array->count, bytes, size);
	array->count += size;
}

static void put_number(struct boxes *boxes, byte_array *array, uint64_t number)
{
	do {
		if (++boxes->size <= MOST_BYTES)
			array_push(array, (unsigned char)(number < 0x80 ? number : number | 0x80));
	} while (number >>= 7);
}

/* Its place among the threads that have boxes, plus 1. */
static uint32_t thread_number(struct boxes *boxes, const struct trace_thread *thread)
{
	uint32_t *number = array_at(&boxes->thread_numbers, thread->index);

	if (!*number) {
		array_push(&boxes->threads, thread);
		*number = (uint32_t)boxes->threads.count;
	}
	return *number;
}

struct lane *boxes_lane(struct boxes *boxes, const struct trace_thread *thread,
                        const struct trace_stack *stack, uint64_t ns)
{
	uint32_t kind = stack ? stack->kind : LANE_EVENTS;
	uint64_t key = (uint64_t)thread->index << 32 | (stack ? stack->slot : 0) << 2 | kind;
	struct lane *lane = (struct lane *)trace_map_get(&boxes->latest_lanes, key);

	if (lane && lane->now <= ns)
		return lane;
	lane = xmalloc(sizeof(*lane));
	*lane = (struct lane){ .thread = thread,
		               .stack = stack ? stack->number : 0,
		               .now = boxes->trace->first_ns,
		               .index = (uint32_t)boxes->lanes.count,
		               .kind = kind };
	trace_map_put(&boxes->latest_lanes, key, (uintptr_t)lane);
	return *array_push(&boxes->lanes, lane);
}

static void enter_lane(struct boxes *boxes, struct lane *lane)
{
	if (boxes->lane == lane)
		return;
	boxes->lane = lane;
	put_number(boxes, &boxes->ops, OP_LANE);
	put_number(boxes, &boxes->ops, lane->index);
}

static void put_time(struct boxes *boxes, byte_array *run, uint64_t ns)
{
	struct lane *lane = boxes->lane;

	ns = max(ns, lane->now);
	put_number(boxes, run, ns - lane->now);
	lane->now = ns;
}

static void open_label(struct boxes *boxes, struct lane *lane, uint32_t label, uint64_t ns)
{
	struct box_row *row = array_at(&lane->rows, lane->depth++);

	row->boxes++;
	row->label = label;
	boxes->count++;
	enter_lane(boxes, lane);
	put_number(boxes, &boxes->ops, OP_OPEN + label);
	put_time(boxes, &array_at(&boxes->series, label)->runs[RUN_STARTS], ns);
}

void box_open(struct boxes *boxes, struct lane *lane, enum box_kind kind, uint64_t ns)
{
	open_label(boxes, lane, kind, ns);
}

void box_close(struct boxes *boxes, struct lane *lane, uint64_t ns, uint64_t overhead_ns)
{
	struct series *series = &boxes->series.items[lane->rows.items[--lane->depth].label];

	enter_lane(boxes, lane);
	put_number(boxes, &boxes->ops, OP_CLOSE);
	put_time(boxes, &series->runs[RUN_ENDS], ns);
	put_number(boxes, &series->runs[RUN_OVERHEADS], overhead_ns);
}

void box_note(struct boxes *boxes, enum box_note note, uint64_t value)
{
	if (!value)
		return;
	put_number(boxes, &boxes->ops, OP_NOTE + (uint64_t)note);
	put_number(boxes, &boxes->notes[note], value);
}

void box_text(struct boxes *boxes, enum box_note note, const char *text)
{
	char *printable = text_printable(text);

	put_number(boxes, &boxes->ops, OP_NOTE + (uint64_t)note);
	put_bytes(boxes, &boxes->texts, printable, strlen(printable) + 1);
	free(printable);
}

static void note_values(struct boxes *boxes, enum box_note note, const struct trace_values *values)
{
	char *text;

	if (!values || !values->count)
		return;
	text = trace_values_text(values);
	box_text(boxes, note, text);
	free(text);
}

/* An edge has a label for each way in which the page's figures count its calls. */
static uint32_t label_of(struct boxes *boxes, const struct trace_call *call)
{
	size_t inherited = !!(call->flags & TRACE_CALL_INHERITED);
	bool recursive = call->flags & TRACE_CALL_RECURSIVE;
	uint32_t *label =
		array_at(&boxes->labels, 4 * (size_t)call->edge->index + 2 * inherited + recursive);

	if (!*label) {
		*label = (uint32_t)max(boxes->series.count, (size_t)BOX_KINDS);
		*array_at(&boxes->series, *label) = (struct series){
			.row = summary_row_of(boxes->summary, call),
			.edge = call->edge->index,
			.recursive = recursive,
		};
	}
	return *label;
}

void box_open_call(struct boxes *boxes, struct lane *lane, const struct trace_call *call)
{
	open_label(boxes, lane, label_of(boxes, call), call->start_ns);
	box_note(boxes, NOTE_HIDDEN, call->level - call->depth);
	if (!call->depth && call->stack->number != lane->stack)
		box_note(boxes, NOTE_STACK, call->stack->number);
	if (call->thread != lane->thread)
		box_note(boxes, NOTE_THREAD, thread_number(boxes, call->thread));
}

/* Its place among the remarks plus 1, or 0 for a plain call. */
static size_t remark_of(struct boxes *boxes, const struct trace_call *call)
{
	struct remark remark = { (uint16_t)(call->flags & ~TRACE_CALL_RECURSIVE), call->end };

	if (!remark.flags && remark.end == TRACE_END_RETURN)
		return 0;
	array_for_each(known, &boxes->remarks)
		if (known->flags == remark.flags && known->end == remark.end)
			return (size_t)(known - boxes->remarks.items) + 1;
	array_push(&boxes->remarks, remark);
	return boxes->remarks.count;
}

void box_close_call(struct boxes *boxes, struct lane *lane, const struct trace_call *call)
{
	enter_lane(boxes, lane);
	/* Some arguments are known only at the exit. */
	note_values(boxes, NOTE_TEXT, call->arguments);
	note_values(boxes, NOTE_RESULT, call->result);
	box_note(boxes, NOTE_REMARK, remark_of(boxes, call));
	box_note(boxes, NOTE_OFF_CPU, call->off_cpu_ns);
	box_close(boxes, lane, call->end_ns, call->overhead_ns);
}

/* The tables */

static void write_remarks(struct out *out, const struct boxes *boxes)
{
	json_array(out, "remarks");
	array_for_each(remark, &boxes->remarks) {
		struct trace_call call = { .flags = remark->flags, .end = remark->end };

		json_item(out, (size_t)(remark - boxes->remarks.items));
		out_printf(out, "{\"ending\":\"%s\"", call_ending(&call) ?: "");
		json_number(out, "partial", trace_call_began_earlier(&call));
		json_number(out, "continued", call.flags & TRACE_CALL_CONTINUED);
		json_number(out, "tail", call.flags & TRACE_CALL_TAIL);
		json_number(out, "inherited", call.flags & TRACE_CALL_INHERITED);
		json_number(out, "untimed",
		            call.flags & TRACE_CALL_UNTIMED || call.end == TRACE_END_TAIL);
		json_number(out, "lost", call.end == TRACE_END_LOST);
		json_number(out, "cut", call.end >= TRACE_END_UNFINISHED);
		out_char(out, '}');
	}
	out_char(out, ']');
}

static void write_lanes(struct out *out, struct boxes *boxes)
{
	json_array(out, "lanes");
	array_for_each(item, &boxes->lanes) {
		const struct lane *lane = *item;

		json_item(out, lane->index);
		out_printf(out, "{\"thread\":%" PRIu32, thread_number(boxes, lane->thread) - 1);
		json_number(out, "kind", lane->kind);
		json_number(out, "stack", lane->stack);
		json_array(out, "counts");
		for (size_t depth = 0; depth < lane->rows.count; depth++) {
			json_item(out, depth);
			out_u64(out, lane->rows.items[depth].boxes);
		}
		out_string(out, "]}");
	}
	out_char(out, ']');
}

static void write_threads(struct out *out, const struct boxes *boxes)
{
	json_array(out, "threads");
	for (size_t i = 0; i < boxes->threads.count; i++) {
		const struct trace_thread *thread = boxes->threads.items[i];

		json_item(out, i);
		out_printf(out, "{\"tid\":%" PRIu32, thread->tid);
		json_number(out, "pid", thread->process->pid);
		json_text(out, "name", trace_thread_name(thread));
		out_char(out, '}');
	}
	out_char(out, ']');
}

/* Moves a run of numbers to their part, and lists its size. */
static void move_run(struct out *out, size_t index, struct out *numbers, byte_array *run)
{
	json_item(out, index);
	out_u64(out, run->count);
	if (run->count)
		out_bytes(numbers, run->items, run->count);
	array_free(run);
}

static void write_runs(struct out *out, struct boxes *boxes)
{
	struct out *numbers = out_memory(&boxes->parts[PART_NUMBERS]);
	size_t count = 0;

	json_array(out, "runs");
	for (size_t note = 0; note < BOX_NOTES; note++)
		move_run(out, count++, numbers, &boxes->notes[note]);
	array_for_each(series, &boxes->series)
		for (size_t i = 0; i < RUNS; i++)
			move_run(out, count++, numbers, &series->runs[i]);
	out_char(out, ']');
	out_close(numbers);
}

static void write_labels(struct out *out, const struct boxes *boxes)
{
	json_array(out, "labels");
	array_for_each(series, &boxes->series) {
		json_item(out, (size_t)(series - boxes->series.items));
		out_printf(out, "[%d,%" PRIu32 ",%d]", series->row, series->edge,
		           series->recursive);
	}
	out_char(out, ']');
}

static void write_tables(struct boxes *boxes)
{
	struct out *out = out_memory(&boxes->parts[PART_LANES]);

	out_printf(out, "{\"count\":%" PRIu64, boxes->count);
	json_number(out, "minNs", boxes->min_ns);
	json_number(out, "foldedCalls", boxes->folded_calls);
	write_remarks(out, boxes);
	write_lanes(out, boxes);
	write_threads(out, boxes);
	write_labels(out, boxes);
	write_runs(out, boxes);
	out_char(out, '}');
	out_close(out);
}

double boxes_finish(struct boxes *boxes, size_t room)
{
	double share = max((double)boxes->size / MOST_BYTES, (double)boxes->count / MOST_BOXES);
	size_t size = 0;

	if (share > 1)
		return share;
	boxes->parts[PART_OPS] = boxes->ops;
	boxes->parts[PART_TEXTS] = boxes->texts;
	boxes->ops = boxes->texts = (byte_array){ 0 };
	size += part_deflate(&boxes->parts[PART_OPS]) + part_deflate(&boxes->parts[PART_TEXTS]);
	write_tables(boxes);
	size += part_deflate(&boxes->parts[PART_LANES]) + part_deflate(&boxes->parts[PART_NUMBERS]);
	return max(share, (double)size / (double)room);
}

void boxes_write(const struct boxes *boxes, struct out *out)
{
	static const char *const names[] = { "lanes", "ops", "numbers", "texts" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		part_write(out, names[i], &boxes->parts[i]);
}

void boxes_free(struct boxes *boxes)
{
	array_for_each(series, &boxes->series)
		for (size_t i = 0; i < RUNS; i++)
			array_free(&series->runs[i]);
	array_for_each(lane, &boxes->lanes) {
		array_free(&(*lane)->rows);
		free(*lane);
	}
	for (size_t i = 0; i < ARRAY_SIZE(boxes->parts); i++)
		array_free(&boxes->parts[i]);
	for (size_t note = 0; note < BOX_NOTES; note++)
		array_free(&boxes->notes[note]);
	array_free(&boxes->ops);
	array_free(&boxes->texts);
	array_free(&boxes->series);
	array_free(&boxes->labels);
	array_free(&boxes->lanes);
	array_free(&boxes->remarks);
	array_free(&boxes->threads);
	array_free(&boxes->thread_numbers);
	trace_map_free(&boxes->latest_lanes);
}
