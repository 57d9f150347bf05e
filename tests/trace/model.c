/*
 * Random calls go through the writer and the reader, and are compared with a plain list of them to
 * which the filters are applied by their definitions.
 */
#include <errno.h>

#include "cli/analysis/profile.h"
#include "cli/analysis/warn.h"
#include "cli/session/compress.h"
#include "random.h"
#include "witness.h"

#define FUNCTIONS 12
#define THREADS 3
#define STACKS 5
#define ORIGIN UINT64_C(7000000000000)
#define NO_CALL SIZE_MAX

struct call {
	size_t parent;
	uint32_t function, thread;
	uint64_t start, end;
	uint16_t flags, how;
	bool outer;
	/* Under a filter. */
	bool under, barred, shown;
	uint32_t distance, depth, open_functions;
	uint64_t children;
};

struct lane {
	struct trace_writer_stack *stack;
	size_t top;
	uint64_t now;
};

static const char *names[FUNCTIONS] = {
	"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"
};
static const char *tids[THREADS] = { "1", "2", "3" };
static ARRAY(struct call) calls;
static ARRAY(uint8_t) bytes;
static size_t disk_size;
static uint32_t edges[FUNCTIONS];
static struct trace_writer *writer;
static uint32_t thread;
static uint64_t all_calls;

static int write_bytes(void *context, const void *data, size_t size)
{
	size_t fits = min(size, disk_size - bytes.count);

	(void)context;
	array_reserve(&bytes, bytes.count + fits);
	memcpy(bytes.items + bytes.count, data, fits);
	bytes.count += fits;
	return fits < size ? -ENOSPC : 0;
}

static struct call *add_call(struct lane *lane, uint16_t flags)
{
	struct call call = { lane->top, below(FUNCTIONS), thread,
		             lane->now, lane->now,        .flags = flags };

	if (!(flags & TRACE_CALL_UNTIMED))
		lane->top = calls.count;
	return array_push(&calls, call);
}

static void end_call(struct lane *lane, enum trace_end how)
{
	struct call *call = &calls.items[lane->top];

	call->end = lane->now;
	call->how = (uint16_t)how;
	lane->top = call->parent;
}

static void leave(struct lane *lane, enum trace_end how)
{
	const struct call *call = &calls.items[lane->top];

	if (call->outer)
		trace_writer_outer_exit(writer, edges[call->function], how, lane->now);
	else if (how == TRACE_END_RETURN)
		trace_writer_exit(writer, lane->now);
	else
		trace_writer_leave(writer, how, lane->now);
	end_call(lane, how);
}

static void begin_lane(struct lane *lane, bool with_outer_calls)
{
	lane->stack = trace_writer_stack_begin(writer, TRACE_STACK_COROUTINE);
	lane->top = NO_CALL;
	trace_writer_switch(writer, lane->stack, thread);
	trace_writer_mark(writer, "begin", 5, lane->now);
	for (uint32_t i = with_outer_calls ? below(3) : 0; i; i--)
		add_call(lane, TRACE_CALL_PARTIAL)->outer = true;
	for (uint32_t i = below(3); i; i--)
		trace_writer_partial(writer, edges[add_call(lane, TRACE_CALL_PARTIAL)->function],
		                     lane->now);
}

static void end_lane(struct lane *lane)
{
	size_t root = lane->top;

	while (root != NO_CALL && calls.items[root].parent != NO_CALL)
		root = calls.items[root].parent;
	trace_writer_switch(writer, lane->stack, thread);
	while (lane->top != NO_CALL) {
		if (calls.items[root].outer)
			leave(lane, TRACE_END_RETURN);
		else
			end_call(lane, TRACE_END_UNFINISHED);
	}
	trace_writer_stack_end(writer, lane->stack);
}

static void step(struct lane *lane)
{
	static const uint32_t gaps[] = { 1, 1, 100, 100, 1100, 20000 };
	uint32_t choice = below(100);

	lane->now += below(gaps[below(ARRAY_SIZE(gaps))]);
	if (!below(50))
		trace_writer_event_cost(writer, (struct event_cost){ below(9999), below(9999) });
	if (!below(50))
		trace_writer_overhead(writer, below(999999));
	if (lane->top == NO_CALL || choice < 43) {
		trace_writer_enter(writer, edges[add_call(lane, 0)->function], lane->now);
	} else if (choice < 46) {
		trace_writer_untimed(writer, edges[add_call(lane, TRACE_CALL_UNTIMED)->function],
		                     lane->now);
	} else if (choice < 49) {
		trace_writer_mark(writer, "mark", 4, lane->now);
	} else if (choice < 53 && !calls.items[lane->top].outer) {
		trace_writer_tail(writer, edges[add_call(lane, TRACE_CALL_TAIL)->function],
		                  lane->now);
	} else {
		leave(lane, choice < 57 ? below(TRACE_END_TAIL + 1) : TRACE_END_RETURN);
	}
}

static void define(void)
{
	trace_writer_process(writer, &(struct trace_process_def){ .pid = 1 });
	for (uint32_t i = 0; i < THREADS; i++)
		trace_writer_thread(writer, &(struct trace_thread_def){ .id = i, .tid = i + 1 });
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		struct trace_function_def function = { .id = i << 20,
			                               .symbol = names[i],
			                               .line = i };

		trace_writer_function(writer, &function);
		/* Edges that take one, two and three bytes. */
		for (uint32_t count = i == 10 && disk_size == SIZE_MAX ? 17000 : 20; count; count--)
			edges[i] = trace_writer_edge(writer, function.id, NULL, 0);
	}
}

struct shape {
	uint32_t steps, flush_every, depth;
	bool outer_calls, plain;
};

static int generate(uint64_t seed, struct shape shape, size_t disk)
{
	struct trace_file_sink file;
	struct lane lanes[STACKS], *lane = lanes;
	int error;

	random_state = seed;
	calls.count = bytes.count = thread = 0;
	disk_size = disk;
	trace_file_sink_init(&file, -1);
	file.sink.write = write_bytes;
	if (shape.plain)
		file.sink.compress = NULL;
	writer = trace_writer_create(&file.sink);
	define();
	for (size_t i = STACKS; i--;) {
		lanes[i].now = ORIGIN + i;
		begin_lane(&lanes[i], shape.outer_calls);
	}
	for (uint32_t i = 0; i < shape.depth; i++, lane->now++)
		trace_writer_enter(writer, edges[add_call(lane, 0)->function], lane->now);
	for (uint32_t i = 0; i < shape.steps; i++) {
		step(lane);
		if (!below(shape.flush_every))
			trace_writer_flush(writer);
		if (!shape.depth && !below(500)) {
			end_lane(lane);
			begin_lane(lane, shape.outer_calls);
		}
		/* Which thread made an outer call is not recorded, so those stay on one. */
		if (!below(20)) {
			lane = &lanes[below(STACKS)];
			thread = shape.outer_calls ? 0 : below(THREADS);
			trace_writer_switch(writer, lane->stack, thread);
		}
	}
	for (size_t i = 0; i < STACKS; i++) {
		trace_writer_switch(writer, lanes[i].stack, thread);
		trace_writer_mark(writer, "end", 3, lanes[i].now);
		end_lane(&lanes[i]);
	}
	error = trace_writer_close(writer);
	trace_file_sink_release(&file);
	return error;
}

static bool names_it(const string_array *patterns, const char *name)
{
	return patterns->count && patterns->items[0] == name;
}

/* Returns the call as it is to be seen. Its parent has been through here. */
static struct call apply(struct call *call, const struct trace_filter *filter)
{
	const struct call root = { .under = !filter->only_under.count };
	const struct call *parent = call->parent == NO_CALL ? &root : &calls.items[call->parent];
	uint64_t from = ORIGIN + filter->range.from_ns;
	uint64_t to = filter->range.to_ns ? ORIGIN + filter->range.to_ns : UINT64_MAX;
	bool chosen = names_it(&filter->only_under, names[call->function]);
	struct call seen;

	call->under = parent->under || chosen;
	call->barred = parent->barred || names_it(&filter->not_under, names[call->function]);
	call->distance = chosen ? 1 : parent->distance + 1;
	call->depth = parent->depth + parent->shown;
	call->open_functions = parent->open_functions | (uint32_t)parent->shown << parent->function;
	call->shown = call->under && !call->barred &&
	              (!filter->max_depth || call->distance <= filter->max_depth) &&
	              (!filter->threads.count || names_it(&filter->threads, tids[call->thread])) &&
	              call->start <= to && call->end >= from &&
	              min(call->end, to) - call->start >= filter->min_ns;
	seen = *call;
	seen.start = max(call->start, from);
	seen.end = min(call->end, to);
	seen.how = call->end > to ? TRACE_END_UNFINISHED : call->how;
	seen.flags |= (call->start < from ? TRACE_CALL_PARTIAL : 0) |
	              (call->end > to ? TRACE_CALL_CLIPPED : 0);
	if (call->open_functions >> call->function & 1 && !(call->flags & TRACE_CALL_UNTIMED))
		seen.flags |= TRACE_CALL_RECURSIVE;
	seen.children = 0;
	return seen;
}

static uint64_t expect(const struct trace_filter *filter, struct call_stats stats[FUNCTIONS])
{
	struct call *seen = xcalloc(calls.count, sizeof(*seen));
	uint64_t digest = 0;

	for (size_t i = 0; i < calls.count; i++) {
		size_t parent = calls.items[i].parent;

		seen[i] = apply(&calls.items[i], filter);
		seen[i].parent =
			parent == NO_CALL || seen[parent].shown ? parent : seen[parent].parent;
		if (seen[i].shown && seen[i].parent != NO_CALL)
			seen[seen[i].parent].children += seen[i].end - seen[i].start;
	}
	for (const struct call *call = seen; call < seen + calls.count; call++) {
		uint64_t ns = call->end - call->start;
		uint64_t facts[] = { call->function, call->thread + 1,   call->start,
			             call->end,      call->depth,        call->flags,
			             call->how,      ns - call->children };

		if (!call->shown)
			continue;
		digest += call_digest(facts, ARRAY_SIZE(facts));
		stats[call->function].calls += !(call->flags & TRACE_CALL_PARTIAL);
		stats[call->function].self_ns += ns - call->children;
		stats[call->function].total_ns += call->flags & TRACE_CALL_RECURSIVE ? 0 : ns;
	}
	free(seen);
	return digest;
}

static void compare(struct trace *trace, const struct trace_filter *filter)
{
	struct call_stats want[FUNCTIONS] = { 0 };
	struct witness witness = witness_read(trace, filter);
	struct profile profile = { 0 };

	CHECK_EQ(witness.digest, expect(filter, want));
	CHECK(!profile_read(&profile, trace, filter, below(2)));
	array_for_each(row, &profile.rows) {
		want[row->key.line].calls -= row->stats.calls;
		want[row->key.line].self_ns -= row->stats.self_ns + row->stats.overhead_ns;
		witness.overhead_ns -= row->stats.overhead_ns;
		want[row->key.line].total_ns -= row->stats.total_ns;
	}
	for (size_t i = 0; i < FUNCTIONS; i++)
		CHECK(!want[i].calls && !want[i].self_ns && !want[i].total_ns);
	CHECK_EQ(witness.overhead_ns, 0);
	CHECK(trace_is_whole(trace));
	profile_free(&profile);
}

static struct trace_filter random_filter(const struct trace *trace)
{
	uint64_t length = trace->last_ns - trace->first_ns;
	struct trace_filter filter = { 0 };

	if (!below(3))
		filter.only_under = (string_array){ &names[below(FUNCTIONS)], 1, 1 };
	if (!below(3))
		filter.not_under = (string_array){ &names[below(FUNCTIONS)], 1, 1 };
	if (!below(4))
		filter.threads = (string_array){ &tids[below(THREADS)], 1, 1 };
	filter.max_depth = below(3) ? 0 : 1 + below(4);
	filter.min_ns = below(3) ? 0 : below(5000);
	filter.range.from_ns = below(3) ? 0 : below(length);
	filter.range.to_ns = below(3) ? 0 : filter.range.from_ns + 1 + below(length / 8);
	return filter;
}

static void round_trip(uint64_t seed, struct shape shape, int filters)
{
	struct trace *trace;

	CHECK(!generate(seed, shape, SIZE_MAX));
	trace = trace_open_memory("model", bytes.items, bytes.count);
	compare(trace, &(struct trace_filter){ 0 });
	while (filters--) {
		struct trace_filter filter = random_filter(trace);

		compare(trace, &filter);
	}
	trace_close(trace);
}

/* The calls that can be read from the first @size bytes, which must own up to any loss. */
static uint64_t salvage(size_t size)
{
	struct trace *trace = trace_open_memory("model", bytes.items, size);
	struct profile profile = { 0 };
	uint64_t count = 0;

	CHECK(!profile_read(&profile, trace, NULL, false));
	array_for_each(row, &profile.rows)
		count += row->stats.calls;
	CHECK(!trace_is_whole(trace) || count == all_calls);
	CHECK_EQ(witness_read(trace, NULL).calls, count);
	profile_free(&profile);
	trace_close(trace);
	return count;
}

static void cut_and_damage(void)
{
	const struct shape shape = { .steps = 20000, .flush_every = 200, .outer_calls = true };
	uint64_t before = 0;
	size_t size;

	CHECK(!generate(1, shape, SIZE_MAX - 1));
	size = bytes.count;
	array_for_each(call, &calls)
		all_calls += !(call->flags & TRACE_CALL_PARTIAL);
	for (size_t cut = sizeof(struct trace_file_header); cut < size; cut += 1 + below(2000)) {
		uint64_t count = salvage(cut);

		CHECK(count >= before);
		before = count;
	}
	CHECK_EQ(salvage(size - 1), all_calls);
	for (int i = 0; i < 40; i++) {
		size_t at = 100 + below(size * 9 / 10);
		uint64_t count;

		bytes.items[at] ^= 0x10;
		count = salvage(size - (size_t)i % 2); /* with the index and without */
		CHECK(count <= all_calls && count > all_calls * 3 / 4);
		bytes.items[at] ^= 0x10;
	}
	before = salvage(size / 2);
	CHECK_EQ(generate(1, shape, size / 2), -ENOSPC);
	CHECK_EQ(salvage(bytes.count), before);
}

int main(void)
{
	for (uint64_t seed = 0; seed < 16; seed++)
		round_trip(seed,
		           (struct shape){ 4000, 1U << (2 + seed % 8), 0, seed % 3 == 0, seed & 1 },
		           40);
	round_trip(100, (struct shape){ .steps = 400000, .flush_every = UINT32_MAX }, 3);
	round_trip(101, (struct shape){ .steps = 200000, .flush_every = 50, .depth = 200000 }, 1);
	/* Restating so deep a stack in each of some 4,000 chunks would take gigabytes. */
	CHECK(bytes.count < 4 << 20);
	cut_and_damage();
	return 0;
}
