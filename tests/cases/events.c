/* What the nest makes of events with exact times, and of those that programs rarely produce. */
#include <inttypes.h>

#include "tests/cases/nester.h"

enum {
	A = 1,
	B,
	C,
	D
};

#define HOME(depth) (STACK_TOP(0) - 64 * (uint64_t)(depth))
#define TASK(number, depth) \
	(UINT64_C(0x10000000) + 4096 * (uint64_t)(number)-64 * (uint64_t)(depth))

static struct nester nester;
static struct nest_thread *thread;
static char text[4096];

static void begin(struct nester settings)
{
	nester = settings;
	nester_begin(&nester);
	thread = nester_thread(&nester, 0, 1);
}

static void feed(uint32_t kind, uint32_t id, uint64_t sp, uint64_t ns)
{
	struct event event = make_event(kind, id, sp, ns);

	CHECK_EQ(nest_feed(thread, &event, 1, &same_clock, true), 1);
}

static void feed_word(uint32_t kind, uint32_t id, uint64_t word, uint64_t ns)
{
	struct event events[] = { make_event(kind, id, sizeof(word), ns), { .stamp = word } };

	CHECK_EQ(nest_feed(thread, events, 2, &same_clock, true), 2);
}

static void call(uint32_t edge, uint64_t sp, uint64_t from, uint64_t to)
{
	feed(EVENT_ENTRY, edge, sp, from);
	feed(EVENT_EXIT, edge, sp, to);
}

#define SAY(...) snprintf(text + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

/* A dot for each level, the name, the start, the end and the self time, and what else is of note.
 */
static void say_call(void *context, struct trace_call *call)
{
	static const char *const ends[] = {
		"", " unwind", " jump", " tail", " unfinished", " lost"
	};

	(void)context;
	SAY("%.*s%s %" PRIu64 "-%" PRIu64 " %" PRIu64 "%s%s", (int)call->depth, "........",
	    call->function->name, call->start_ns, call->end_ns, trace_call_self_ns(call),
	    ends[call->end], call->flags & TRACE_CALL_PARTIAL ? " partial" : "");
	if (call->arguments)
		SAY(" (%" PRIu64 ")", call->arguments->items[0].u);
	if (call->result)
		SAY(" = %" PRIu64, call->result->items[0].u);
	SAY("; ");
}

static void expect(const char *calls, uint64_t lost)
{
	struct trace_visitor visitor = { .leave = say_call, .values = true };

	text[0] = 0;
	CHECK_EQ(nester_read(&nester, 1000, &visitor), lost);
	if (strcmp(text, calls) != 0)
		fprintf(stderr, "got      %s\nexpected %s\n", text, calls);
	CHECK(!strcmp(text, calls));
}

static void suspended_time_is_not_self_time(void)
{
	begin((struct nester){ 0 });
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 10);
	feed(EVENT_ENTRY, EDGE(0, B), TASK(1, 1), 20);
	call(EDGE(A, C), HOME(2), 50, 60);
	feed(EVENT_EXIT, EDGE(0, B), TASK(1, 1), 90);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 100);
	expect(".c 50-60 10; b 20-90 30; a 10-100 40; ", 0);
}

static void another_threads_stack_waits_for_its_turn(void)
{
	struct event resumed = make_event(EVENT_EXIT, EDGE(0, B), TASK(1, 1), 70);
	struct nest_thread *other;

	begin((struct nester){ 0 });
	other = nester_thread(&nester, 1, 1);
	CHECK_EQ(nest_feed(other, &resumed, 1, &same_clock, false), 0);
	feed(EVENT_ENTRY, EDGE(0, B), TASK(1, 1), 20);
	call(EDGE(B, C), TASK(1, 2), 25, 30);
	CHECK_EQ(nest_feed(other, &resumed, 1, &same_clock, true), 1);
	call(EDGE(0, A), HOME(1), 80, 90);
	expect(".c 25-30 5; b 20-70 5; a 80-90 10; ", 0);
}

static void twins_are_told_apart_by_what_follows(void)
{
	const struct event events[] = {
		make_event(EVENT_EXIT, EDGE(C, D), TASK(1, 3), 50),
		make_event(EVENT_EXIT, EDGE(A, C), TASK(1, 2), 60),
	};

	begin((struct nester){ 0 });
	for (uint32_t root = A; root <= B; root++) {
		feed(EVENT_ENTRY, EDGE_FROM(NEST_FROM_NEW_STACK, root), TASK(1, 1), 10 * root);
		feed(EVENT_ENTRY, EDGE(root, C), TASK(1, 2), 10 * root + 1);
		feed(EVENT_ENTRY, EDGE(C, D), TASK(1, 3), 10 * root + 2);
	}
	call(EDGE(0, D), HOME(1), 30, 40);
	CHECK_EQ(nest_feed(thread, events, 2, &same_clock, true), 2);
	expect("d 30-40 10; ..d 12-50 8; .c 11-60 11; "
	       "..d 22-30 8 unfinished; .c 21-30 1 unfinished; b 20-30 1 unfinished; a 10-1000 941 unfinished; ",
	       0);
}

static void processes_share_no_stack(void)
{
	begin((struct nester){ 0 });
	feed(EVENT_ENTRY, EDGE(0, B), TASK(1, 1), 20);
	thread = nester_thread(&nester, 1, 2);
	call(EDGE(B, C), TASK(1, 2), 25, 30);
	expect("c 25-30 5; b 20-1000 980 unfinished; ", 0);
}

static void time_does_not_go_back(void)
{
	begin((struct nester){ 0 });
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 50);
	call(EDGE(A, B), HOME(2), 40, 60);
	call(EDGE(A, B), HOME(2), 70, 65);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 20);
	expect(".b 50-60 10; .b 70-70 0; a 50-70 10; ", 0);
}

static void exits_after_a_loss_are_partial(void)
{
	begin((struct nester){ 0 });
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 10);
	feed(EVENT_ENTRY, EDGE(A, B), HOME(2), 20);
	nest_lose(thread, 7);
	call(EDGE(C, D), HOME(3), 50, 60);
	feed(EVENT_EXIT, EDGE(A, C), HOME(2), 70);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 80);
	expect(".b 20-20 0 lost; a 10-20 10 lost; ..d 50-60 10; .c 50-70 10 partial; a 50-80 10 partial; ",
	       7);
}

static void running_calls_end_when_the_thread_is_outside(void)
{
	begin((struct nester){ 0 });
	nest_thread_running(thread, A, HOME(1), 5);
	nest_thread_running(thread, B, HOME(2), 5);
	call(EDGE(B, C), HOME(3), 10, 20);
	call(EDGE(A, B), HOME(2), 30, 40);
	expect("..c 10-20 10; .b 5-30 15 partial; .b 30-40 10; a 5-1000 960 unfinished partial; ",
	       0);
}

static void define_word(enum trace_payload payload, uint32_t function)
{
	trace_writer_function(nester.options.writer,
	                      &(struct trace_function_def){ .id = function });
	trace_writer_field(nester.options.writer,
	                   &(struct trace_field_def){ .payload = payload, .owner = function });
}

static void short_calls_are_folded_without_their_payloads(void)
{
	begin((struct nester){ .options.min_ns = 20 });
	define_word(TRACE_PAYLOAD_ARGUMENTS, B);
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 10);
	feed_word(EVENT_ARGUMENTS, B, 1, 20);
	call(EDGE(A, B), HOME(2), 20, 39);
	feed_word(EVENT_ARGUMENTS, B, 2, 40);
	feed(EVENT_ENTRY, EDGE(A, B), HOME(2), 40);
	call(EDGE(B, C), HOME(3), 41, 45);
	feed(EVENT_TAIL, D, HOME(2), 60);
	feed(EVENT_EXIT, EDGE(A, B), HOME(2), 65);
	feed(EVENT_ENTRY, EDGE(A, C), HOME(2), 900);
	feed(EVENT_ENTRY, EDGE(C, D), HOME(3), 990);
	expect(".b 40-65 16 (2); ..d 990-1000 10 unfinished; .c 900-1000 90 unfinished; "
	       "a 10-1000 846 unfinished; ",
	       0);
}

static void a_signal_may_part_a_payload_from_its_call(void)
{
	begin((struct nester){ 0 });
	define_word(TRACE_PAYLOAD_ARGUMENTS, A);
	define_word(TRACE_PAYLOAD_RESULT, A);
	feed_word(EVENT_ARGUMENTS, A, 1, 10);
	feed_word(EVENT_ARGUMENTS, A, 2, 11);
	call(EDGE_FROM(NEST_FROM_SIGNAL, A), HOME(60), 12, 13);
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 20);
	feed_word(EVENT_RESULT, EDGE(0, A), 3, 30);
	call(EDGE_FROM(NEST_FROM_SIGNAL, B), HOME(60), 31, 32);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 40);
	expect("a 12-13 1 (2); .b 31-32 1; a 20-40 19 (1) = 3; ", 0);
}

static void a_tail_call_lies_under_its_caller(void)
{
	begin((struct nester){ 0 });
	define_word(TRACE_PAYLOAD_RESULT, A);
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 10);
	feed(EVENT_TAIL, B, HOME(1), 20);
	call(EDGE(B, D), HOME(2), 21, 23);
	feed(EVENT_TAIL, C, HOME(1), 30);
	feed(EVENT_TAIL, B, HOME(1), 45);
	feed_word(EVENT_RESULT, EDGE(0, A), 7, 50);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 50);
	expect("..d 21-23 2; ..c 30-45 15; .b 20-45 8; .b 45-50 5; a 10-50 10 = 7; ", 0);
}

static void a_relay_takes_over_the_exit(void)
{
	begin((struct nester){ 0 });
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 10);
	feed(EVENT_RELAY, EDGE(0, B), HOME(1), 20);
	feed(EVENT_TAIL, C, HOME(1), 30);
	feed(EVENT_UNWIND, EDGE(0, B), HOME(1), 50);
	expect("..c 30-50 20 unwind; .b 20-50 10 unwind; a 10-50 10 unwind; ", 0);
}

static void a_hidden_tail_call_keeps_its_caller_open(void)
{
	begin((struct nester){ .options = { .not_under = true, .min_ns = 20 },
	                       .flags[B] = NEST_NOT_UNDER });
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 10);
	feed(EVENT_TAIL, B, HOME(1), 11);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 50);
	expect("a 10-50 40; ", 0);
}

static void nonsense_counts_as_lost(void)
{
	begin((struct nester){ 0 });
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 10);
	feed(0, 0, 0, 0);
	feed(EVENT_ENTRY, EVENT_MAX_ID, HOME(2), 11);
	feed(EVENT_EXIT, EVENT_MAX_ID, HOME(2), 12);
	feed(EVENT_TAIL, FUNCTIONS, HOME(1), 13);
	feed(EVENT_MARK, 0, 100, 14);
	feed_word(EVENT_TRACEPOINT, 9, 0, 15);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 20);
	expect("a 10-20 10; ", 6);
}

static void count_call(void *context, struct trace_call *call)
{
	((uint64_t *)context)[call->end]++;
}

static void calls_past_the_depth_limit_are_lost(void)
{
	uint64_t ends[TRACE_END_LOST + 1] = { 0 };

	begin((struct nester){ 0 });
	for (uint32_t i = 1; i <= NEST_MAX_DEPTH + 3; i++)
		feed(EVENT_ENTRY, EDGE(A, A), HOME(i), i);
	for (uint32_t i = NEST_MAX_DEPTH + 3; i; i--)
		feed(EVENT_EXIT, EDGE(A, A), HOME(i), 0);
	CHECK_EQ(nester_read(&nester, 0,
	                     &(struct trace_visitor){ .context = ends, .leave = count_call }),
	         3);
	CHECK_EQ(ends[TRACE_END_RETURN], NEST_MAX_DEPTH);
}

static void the_oldest_coroutines_are_given_up(void)
{
	const uint32_t edge = EDGE_FROM(NEST_FROM_NEW_STACK, A), tasks = NEST_MAX_SUSPENDED + 11;
	uint64_t ends[TRACE_END_LOST + 1] = { 0 };

	begin((struct nester){ 0 });
	for (uint32_t i = 0; i < tasks; i++)
		feed(EVENT_ENTRY, edge, TASK(i + (1 << 20), 1), i);
	for (uint32_t i = tasks; i-- > 10;)
		feed(EVENT_EXIT, edge, TASK(i + (1 << 20), 1), tasks);
	CHECK_EQ(nester_read(&nester, 0,
	                     &(struct trace_visitor){ .context = ends, .leave = count_call }),
	         0);
	CHECK_EQ(ends[TRACE_END_UNFINISHED], 10);
	CHECK_EQ(ends[TRACE_END_RETURN], tasks - 10);
}

static struct {
	struct nest_clock clock;
	struct event events[6000];
	size_t seen;
} timed;

static void check_time(uint64_t ns)
{
	CHECK_EQ(ns, event_ns(&timed.clock, timed.events[timed.seen++]));
}

static void check_start(void *context, struct trace_call *call)
{
	(void)context;
	check_time(call->start_ns);
}

static void check_end(void *context, struct trace_call *call)
{
	(void)context;
	/* One event ends both calls. */
	timed.seen -= !call->depth;
	check_time(call->end_ns);
}

/* Bursts do their own arithmetic. Each run crosses the clock's base and the counter's wrap. */
static void every_path_tells_the_same_time(uint64_t scale)
{
	static const uint32_t kinds[] = { EVENT_ENTRY, EVENT_TAIL, EVENT_EXIT };
	const struct trace_visitor visitor = { .enter = check_start, .leave = check_end };
	uint64_t ticks = EVENT_TIME_MASK - 12000;

	timed.clock = (struct nest_clock){ ticks + 9999, UINT64_C(1) << 40, scale, 0 };
	timed.seen = 0;
	for (uint32_t i = 0; i < ARRAY_SIZE(timed.events); i++) {
		ticks += i % 1000 == 999 ? UINT64_C(1) << 32 : i * i % (i % 7 ? 23 : 1500);
		timed.events[i] = make_event(kinds[i % 3], i % 3 == 1 ? B : A, HOME(1), ticks);
	}
	begin((struct nester){ 0 });
	CHECK_EQ(nest_feed(thread, timed.events, ARRAY_SIZE(timed.events), &timed.clock, true),
	         ARRAY_SIZE(timed.events));
	CHECK_EQ(nester_read(&nester, 0, &visitor), 0);
	CHECK_EQ(timed.seen, ARRAY_SIZE(timed.events));
}

static void add_self_time(void *context, struct trace_call *call)
{
	((uint64_t *)context)[*call->function->name - 'a' + A] += trace_call_self_ns(call);
}

/*
 * A calls B, which does nothing, and C, which works for 100 ns. An event costs 13 ns, and later 17
 * with a stall of 100 in every fifth. The clock moves in steps of 10.
 */
static void the_cost_of_events_is_not_self_time(struct nest_options filters)
{
	static const uint32_t edges[] = { EDGE(A, B), EDGE(A, B), EDGE(A, C), EDGE(A, C) };
	const struct nest_clock clock = { .scale = UINT64_C(1) << 32,
		                          .reading_cost = 10 * COST_UNIT };
	const uint64_t blocks = 4000, work_ns = blocks * 500 * 100;
	uint64_t ns = 1, self_ns[FUNCTIONS] = { 0 };
	struct event events[2000];

	begin((struct nester){ .options = filters });
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), ns);
	for (uint64_t block = 0; block < blocks; block++) {
		for (uint32_t i = 0; i < ARRAY_SIZE(events); i++) {
			ns += block < blocks / 2 ? 13U : i % 5 ? 17U : 117U;
			ns += i % 4 == 3 ? 100 : i % 1000 == 1;
			events[i] = make_event(i % 2 ? EVENT_EXIT : EVENT_ENTRY, edges[i % 4],
			                       HOME(2), ns / 10 * 10);
		}
		CHECK_EQ(nest_feed(thread, events, ARRAY_SIZE(events), &clock, true),
		         ARRAY_SIZE(events));
	}
	feed(EVENT_OVERHEAD, 0, 5000000 << EVENT_SP_SHIFT, ns += 5000000);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), ns);
	CHECK_EQ(nester_read(
			 &nester, ns,
			 &(struct trace_visitor){ self_ns, .leave = add_self_time, .folds = true }),
	         0);
	/* The events cost twice as much as the work. Hidden, C's work is A's. */
	CHECK(self_ns[A] + self_ns[B] + self_ns[C] < work_ns * 115 / 100);
	CHECK(self_ns[filters.max_depth ? A : C] > work_ns * 95 / 100);
}

int main(void)
{
	suspended_time_is_not_self_time();
	another_threads_stack_waits_for_its_turn();
	twins_are_told_apart_by_what_follows();
	processes_share_no_stack();
	time_does_not_go_back();
	for (uint64_t scale = 12345; scale < UINT64_C(1) << 42; scale = 3 * scale + 1)
		every_path_tells_the_same_time(scale);
	exits_after_a_loss_are_partial();
	running_calls_end_when_the_thread_is_outside();
	short_calls_are_folded_without_their_payloads();
	a_signal_may_part_a_payload_from_its_call();
	a_tail_call_lies_under_its_caller();
	a_relay_takes_over_the_exit();
	a_hidden_tail_call_keeps_its_caller_open();
	the_cost_of_events_is_not_self_time((struct nest_options){ 0 });
	the_cost_of_events_is_not_self_time((struct nest_options){ .max_depth = 1 });
	the_cost_of_events_is_not_self_time((struct nest_options){ .min_ns = 1000 });
	nonsense_counts_as_lost();
	calls_past_the_depth_limit_are_lost();
	the_oldest_coroutines_are_given_up();
	return 0;
}
