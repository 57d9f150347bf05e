/* A nest for made-up events, which writes its trace to memory. Ticks are nanoseconds. */
#ifndef CASES_NESTER_H
#define CASES_NESTER_H

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "trace/nest/nest.h"
#include "trace/read/trace.h"
#include "trace/write/writer.h"

/* Functions are numbered from 1 and named from "a". As a caller, 0 is unrecorded code. */
#define FUNCTIONS 16U
#define EDGE(caller, function) ((caller)*FUNCTIONS + (function))
#define EDGE_FROM(origin, function) ((origin)*FUNCTIONS * FUNCTIONS + (function))

#define THREADS 4U
#define STACK_TOP(thread) (UINT64_C(0x7f000000) - (thread)*UINT64_C(0x1000000))
#define STACK_SIZE 0x800000

struct nester {
	struct nest_options options;
	unsigned flags[FUNCTIONS];
	struct trace_sink sink;
	const struct trace_sink *live; /* in its place, with a counter */
	struct nest *nest;
	uint32_t fork; /* the ticket of the next thread */
	char *bytes;
	size_t size;
};

static const struct nest_clock same_clock = { .scale = UINT64_C(1) << 32 };

static int nester_write(void *context, const void *data, size_t size)
{
	struct nester *nester = context;

	nester->bytes = xrealloc(nester->bytes, nester->size + size, 1);
	memcpy(nester->bytes + nester->size, data, size);
	nester->size += size;
	return 0;
}

static bool nester_function(void *context, uint32_t id, struct nest_edge *edge, unsigned *flags)
{
	struct nester *nester = context;
	const char name[] = { (char)('a' + id - 1), 0 };

	if (!id || id >= FUNCTIONS)
		return false;
	trace_writer_function(nester->options.writer,
	                      &(struct trace_function_def){ .id = id, .symbol = name });
	edge->id = trace_writer_edge(nester->options.writer, id, NULL, 0);
	*flags = nester->flags[id];
	return true;
}

static bool nester_edge(void *context, uint32_t id, struct nest_edge *edge)
{
	uint32_t caller = id / FUNCTIONS % FUNCTIONS, origin = id / FUNCTIONS / FUNCTIONS;
	unsigned flags;

	edge->function = id % FUNCTIONS;
	edge->caller = caller ? caller : NEST_NO_FUNCTION;
	edge->origin = (enum nest_origin)origin;
	return origin <= NEST_FROM_NEW_STACK &&
	       nester_function(context, edge->function, edge, &flags);
}

/* Set the filters and the flags first. */
static void nester_begin(struct nester *nester)
{
	nester->sink = (struct trace_sink){ .context = nester, .write = nester_write };
	nester->options.writer = trace_writer_create(nester->live ?: &nester->sink);
	nester->options.context = nester;
	nester->options.edge = nester_edge;
	nester->options.function = nester_function;
	nester->nest = nest_create(&nester->options);
	CHECK(nester->options.writer && nester->nest);
}

static struct nest_thread *nester_thread(struct nester *nester, uint32_t id, uint32_t process)
{
	struct nest_thread_info info = { id, process, STACK_TOP(id), STACK_SIZE, nester->fork };
	struct nest_thread *thread;

	trace_writer_process(nester->options.writer,
	                     &(struct trace_process_def){ .id = process, .pid = process });
	trace_writer_thread(nester->options.writer,
	                    &(struct trace_thread_def){ .id = id, .process = process, .tid = id });
	thread = nest_thread_begin(nester->nest, &info);
	CHECK(thread);
	return thread;
}

static struct event make_event(uint32_t kind, uint32_t id, uint64_t sp, uint64_t ns)
{
	uint64_t upper = kind < EVENT_PAYLOAD ? sp >> EVENT_SP_SHIFT : sp;

	return (struct event){ (uint64_t)kind << EVENT_TIME_BITS | (ns & EVENT_TIME_MASK),
		               upper << EVENT_ID_BITS | id };
}

static void nester_end(struct nester *nester, uint64_t end_ns)
{
	CHECK_EQ(nest_finish(nester->nest, end_ns), 0);
	nest_destroy(nester->nest);
	CHECK_EQ(trace_writer_close(nester->options.writer), 0);
}

/* Ends the trace, checks that it is whole, and shows it to @visitor. Returns the events lost. */
static inline uint64_t nester_read(struct nester *nester, uint64_t end_ns,
                                   const struct trace_visitor *visitor)
{
	struct trace *trace;
	uint64_t lost;

	nester_end(nester, end_ns);
	trace = trace_open_memory("events", nester->bytes, nester->size);
	CHECK(!trace->error && trace_read(trace, NULL, visitor) == 0);
	CHECK(!trace->cut && !trace->damaged_chunks);
	lost = trace->run.lost_events;
	trace_close(trace);
	free(nester->bytes);
	return lost;
}

#endif
