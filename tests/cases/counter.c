/* What `top` and `metrics` are told of events with exact times, with no trace in between. */
#include <inttypes.h>

#include "tests/cases/nester.h"

enum {
	A = 1,
	B,
	C
};

#define HOME(depth) (STACK_TOP(0) - 64 * (uint64_t)(depth))
#define TASK UINT64_C(0x10000000)

static struct nester nester;
static struct nest_thread *thread;
static struct trace *trace;
static char text[1024];

#define SAY(...) snprintf(text + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

/* The name, the calls, their time and their self time. */
static void say_call(void *context, const struct trace_call *call)
{
	(void)context;
	SAY("%s %" PRIu64 " %" PRIu64 " %" PRIu64, call->function->name, trace_call_count(call),
	    trace_call_ns(call), trace_call_self_ns(call));
	if (call->arguments)
		SAY(" (%" PRIu64 ")", call->arguments->items[0].u);
	SAY("%s; ", trace_call_is_whole(call) ? "" : " cut");
}

static void begin(void)
{
	nester = (struct nester){ 0 };
	text[0] = 0;
	trace = trace_live_begin(&(struct trace_watcher){ .call = say_call }, &nester.live,
	                         &nester.options.counter);
	nester_begin(&nester);
	thread = nester_thread(&nester, 0, 1);
}

static void feed(uint32_t kind, uint32_t id, uint64_t sp, uint64_t ns)
{
	struct event event = make_event(kind, id, sp, ns);

	CHECK_EQ(nest_feed(thread, &event, 1, &same_clock, true), 1);
}

static void wait_between(uint64_t start_ns, uint64_t end_ns)
{
	nester.options.counter->wait(nester.options.counter->context, 0, start_ns, end_ns);
}

static void expect(const char *calls, uint64_t lost)
{
	nester_end(&nester, 1000);
	if (strcmp(text, calls) != 0)
		fprintf(stderr, "got:  %s\nwant: %s\n", text, calls);
	CHECK(!strcmp(text, calls));
	CHECK_EQ(trace->run.lost_events, lost);
	trace_close(trace);
}

static void waits_and_callees_are_not_self_time(void)
{
	begin();
	wait_between(110, 130);
	wait_between(210, 260);
	wait_between(310, 320);
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 100);
	feed(EVENT_ENTRY, EDGE(A, B), HOME(2), 200);
	feed(EVENT_UNTIMED, C, HOME(3), 290);
	feed(EVENT_EXIT, EDGE(A, B), HOME(2), 300);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 400);
	expect("c 1 0 0 cut; b 1 100 50; a 1 300 170; ", 0);
}

static void a_call_may_wait_any_number_of_times(void)
{
	begin();
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 0);
	for (uint64_t ns = 0; ns < 2000000; ns += 10)
		wait_between(ns, ns + 9);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 2000000);
	expect("a 1 2000000 200000; ", 0);
}

static void suspended_time_is_not_self_time(void)
{
	begin();
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 100);
	feed(EVENT_ENTRY, EDGE_FROM(NEST_FROM_NEW_STACK, B), TASK, 110);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 150);
	feed(EVENT_EXIT, EDGE_FROM(NEST_FROM_NEW_STACK, B), TASK, 500);
	expect("a 1 50 10; b 1 390 40; ", 0);
}

/* Under A: ten calls of B, in two buckets, which made twenty of C. */
static void folded_calls_count_by_path(void)
{
	const struct fold_node nodes[] = {
		[1] = { EVENT_ENTRY << FOLD_KIND_SHIFT | EDGE(A, B), .child = 2, .end = 700 },
		[2] = { B, .child = 3 },
		[3] = { fold_bucket(20), .sibling = 4, .count = 8, .time = 160 },
		[4] = { C, .child = 6, .sibling = 5 },
		[5] = { fold_bucket(100), .count = 2, .time = 200 },
		[6] = { fold_bucket(5), .count = 20, .time = 100 },
	};

	begin();
	nest_begin_block(thread, nodes, ARRAY_SIZE(nodes), ARRAY_SIZE(nodes));
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 100);
	feed(EVENT_FOLDED, 1, HOME(2), 200);
	feed(EVENT_EXIT, EDGE(0, A), HOME(1), 900);
	expect("b 10 360 260; c 20 100 100; a 1 800 440; ", 0);
}

static void values_wait_for_the_exit_and_losses_are_counted(void)
{
	struct event arguments[] = { make_event(EVENT_ARGUMENTS, A, 8, 100), { .stamp = 42 } };

	begin();
	trace_writer_field(nester.options.writer, &(struct trace_field_def){ .owner = A });
	CHECK_EQ(nest_feed(thread, arguments, 2, &same_clock, true), 2);
	feed(EVENT_ENTRY, EDGE(0, A), HOME(1), 100);
	feed(EVENT_ENTRY, EDGE(A, B), HOME(2), 200);
	nest_lose(thread, 7);
	expect("b 1 0 0 cut; a 1 100 100 (42) cut; ", 7);
}

int main(void)
{
	waits_and_callees_are_not_self_time();
	a_call_may_wait_any_number_of_times();
	suspended_time_is_not_self_time();
	folded_calls_count_by_path();
	values_wait_for_the_exit_and_losses_are_counted();
	return 0;
}
