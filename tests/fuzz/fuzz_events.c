/*
 * A ring's events, and the life of its threads. Most are drawn from few edges and addresses, so
 * that they meet; the rest are raw bytes. The trace has to be whole and well nested.
 */
#include "tests/cases/nester.h"

#define STEP 4
#define BATCH 256

enum {
	RAW = 14,
	OTHER_THREAD,
	LOSE,
	END_THREAD,
	END_PROCESS,
	RUNNING,
	ACTIONS
};

static struct nester nester;
static struct nest_thread *threads[THREADS];
static uint32_t current;
static struct event batch[BATCH];
static size_t count;

static struct nest_thread *thread(void)
{
	if (!threads[current])
		threads[current] = nester_thread(&nester, current, current ? 1 : 2);
	return threads[current];
}

static void flush(void)
{
	/* An exact copy, so that a sanitizer sees any reading past its end. */
	struct event *events = memcpy(xmalloc(count * EVENT_SIZE + 1), batch, count * EVENT_SIZE);

	for (size_t at = 0, taken; at < count; at += taken) {
		taken = nest_feed(thread(), events + at, count - at, &same_clock, false);
		if (!taken)
			taken = nest_feed(thread(), events + at, count - at, &same_clock, true);
		CHECK(taken && taken <= count - at);
	}
	free(events);
	count = 0;
}

static uint64_t address(uint8_t byte)
{
	const uint64_t tops[] = {
		STACK_TOP(current), STACK_TOP(1), 0x10000, 0x10800, 0x7fff0000, 0
	};

	return tops[byte / 43] - 16 * (uint64_t)(byte % 43) * (byte % 43);
}

static void act(unsigned action, const uint8_t *step, uint64_t ns)
{
	flush();
	if (action == OTHER_THREAD) {
		current = step[1] % THREADS;
		nester.fork = step[2] % 4;
	} else if (action == LOSE) {
		nest_lose(thread(), step[1]);
	} else if (action == END_THREAD) {
		nest_thread_end(thread());
		threads[current] = NULL;
	} else if (action == END_PROCESS) {
		nest_process_end(nester.nest, 1);
		for (uint32_t i = 1; i < THREADS; i++)
			threads[i] = NULL;
	} else {
		nest_thread_running(thread(), step[1], address(step[2]), ns);
	}
}

static struct event event_of(const uint8_t *step, uint64_t ns)
{
	uint32_t kind = step[0] % ACTIONS + 1U;

	if (kind > EVENT_OVERHEAD)
		return make_event(kind - EVENT_OVERHEAD - 1 + EVENT_PAYLOAD, step[1], step[2] % 40,
		                  ns);
	return make_event(kind, step[1] + step[0] / ACTIONS % 4U * 256, address(step[2]), ns);
}

static void check_call(void *context, struct trace_call *call)
{
	const struct trace_call *caller = trace_caller(call);

	CHECK(!context && call->start_ns <= call->end_ns);
	CHECK(!caller || caller->start_ns <= call->start_ns);
}

static void check_counted(void *context, const struct trace_call *call)
{
	CHECK(!context && call->thread && trace_call_self_ns(call) <= trace_call_ns(call));
}

static void choose_filters(uint8_t bits)
{
	nester = (struct nester){
		.options.only_under = bits & 1,
		.options.not_under = bits & 2,
		.options.max_depth = bits & 4 ? 3 : 0,
		.options.min_ns = bits & 8 ? 300 : 0,
		.flags = { 0, bits & 1 ? NEST_ONLY_UNDER : 0, bits & 2 ? NEST_NOT_UNDER : 0 },
	};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trace *live = NULL;
	uint64_t ns = 1000;

	choose_filters(size && data[0] & 128 ? data[0] : 0);
	if (size && (data[0] & (128 | 16 | 8)) == (128 | 16))
		live = trace_live_begin(&(struct trace_watcher){ .call = check_counted },
		                        &nester.live, &nester.options.counter);
	nester_begin(&nester);
	trace_writer_tracepoint(nester.options.writer, &(struct trace_tracepoint_def){ .id = 1 });
	memset(threads, 0, sizeof(threads));
	current = 0;
	for (size_t at = 1; at + STEP <= size; at += STEP) {
		unsigned action = data[at] % ACTIONS;

		ns += 8 * (uint64_t)data[at + 3] - 16;
		if (action > RAW) {
			act(action, data + at, ns);
		} else if (action < RAW) {
			batch[count++] = event_of(data + at, ns);
		} else if (at + STEP + EVENT_SIZE <= size) {
			memcpy(&batch[count++], data + at + STEP, EVENT_SIZE);
			at += EVENT_SIZE;
		}
		if (count == BATCH)
			flush();
	}
	flush();
	if (live)
		nester_end(&nester, ns);
	else
		nester_read(&nester, ns,
		            &(struct trace_visitor){ .leave = check_call, .values = true });
	trace_close(live);
	return 0;
}
