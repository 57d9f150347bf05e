/*
 * An arena that a traced program uses in part as it should, and scribbles on anywhere. The recorder
 * must come to an end, and leave a trace that is whole and well nested.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"
#include "cli/session/tracer.h"
#include "trace/read/trace.h"

#define STEP 6
#define SLOTS 4U
#define MAX_ROUNDS 32

enum action {
	JOIN,
	ASK,
	EDGE,
	EXTEND,
	ROUND,
	SCRIBBLE,
	NODE,
	EVENT, /* and all from here on */
	ACTIONS = 13
};

static struct tracer tracer;
static const struct session_map *const map = &tracer.arena.map;
static struct session_block *last[SLOTS];
static uint32_t blocks_taken, rounds;

static uint32_t take_block(void)
{
	uint32_t at = blocks_taken++ % map->config.blocks;

	map->header->used_blocks[0] |= UINT64_C(1) << at;
	map->blocks[at].head = 0;
	return at + 1;
}

static void join(uint32_t slot, const uint8_t *step)
{
	struct session_thread *thread = &map->threads[slot];

	map->header->used_threads[0] |= 1U << slot;
	thread->process = step[2] % 4U;
	thread->parent = step[3] % 4U;
	thread->fork = step[4] % 4U;
	thread->tid = step[5] % 2 ? getpid() : step[5];
	thread->stack_top = 0x100000 * (uint64_t)(slot + 1);
	thread->stack_size = 0x100000;
	thread->ready = 1;
}

static void ask(uint32_t slot, const uint8_t *step)
{
	uint32_t block = take_block();
	struct session_request *request = (void *)&map->blocks[block - 1];

	request->kind = step[2] % 4U;
	request->total = step[3];
	request->first = step[4] % 4U;
	request->count = step[5];
	request->size = 0x10000;
	for (uint32_t i = 0; i < request->count; i++)
		request->sites[i] = 16 * i;
	map->threads[slot].request = block;
}

static void extend(uint32_t slot)
{
	uint32_t block = take_block();

	*(last[slot] ? &last[slot]->next : &map->threads[slot].first_block) = block;
	last[slot] = &map->blocks[block - 1];
}

static void write_event(uint32_t slot, const uint8_t *step)
{
	uint64_t kind = step[2] % 24U,
		 sp = 0x100000 * (uint64_t)(slot + 1) - 16 * (uint64_t)step[4];
	uint64_t upper = kind < EVENT_PAYLOAD ? sp >> EVENT_SP_SHIFT : step[4];
	size_t at;

	if (!last[slot])
		extend(slot);
	at = last[slot]->head / EVENT_SIZE % ARRAY_SIZE(last[slot]->events);
	last[slot]->events[at] = (struct event){
		kind << EVENT_TIME_BITS | ((clock_ns(CLOCK_MONOTONIC) - step[5]) & EVENT_TIME_MASK),
		upper << EVENT_ID_BITS | step[3] % 16U,
	};
	last[slot]->head += EVENT_SIZE;
}

/* Where the ids of EVENT_FOLDED point, among the first block's events. */
static void write_node(const uint8_t *step)
{
	static const uint32_t kinds[] = { 0,
		                          FOLD_TAIL,
		                          FOLD_LEAF,
		                          FOLD_OVERHEAD,
		                          EVENT_ENTRY << FOLD_KIND_SHIFT,
		                          (uint32_t)EVENT_COUNTED << FOLD_KIND_SHIFT };

	((struct fold_node *)map->blocks)[2 + step[1] % 14] = (struct fold_node){
		.key = kinds[step[2] / 16U % ARRAY_SIZE(kinds)] + step[2] % 16U,
		.child = step[3] % 16U,
		.sibling = step[3] / 16U,
		.count = (uint64_t)step[4] << step[4] % 64,
		.time = (uint64_t)step[5] << step[5] % 64,
	};
}

static void scribble(const uint8_t *step)
{
	char *block = (char *)&map->blocks[step[2] % map->config.blocks];
	char *const places[] = {
		(char *)map->header,
		(char *)&map->header->status,
		(char *)map->header->untraced,
		(char *)map->header->used_threads,
		(char *)map->header->used_blocks,
		(char *)&map->threads[step[2] % SLOTS],
		(char *)map->edges,
		block,
		block + offsetof(struct session_request, build_id),
		block + offsetof(struct session_request, sites),
	};

	places[step[1] % ARRAY_SIZE(places)][step[3]] = (char)step[4];
}

/* The recorder is to look at no process and no file but this one's. */
static void confine(void)
{
	for (uint32_t slot = 0; slot < map->config.threads; slot++) {
		struct session_thread *thread = &map->threads[slot];
		uint32_t block = thread->request - 1;

		thread->pid = thread->process % 2 ? getpid() : 0;
		thread->pid_namespace = 0;
		if (block < map->config.blocks)
			memcpy(((struct session_request *)&map->blocks[block])->path,
			       slot % 2 ? "/proc/self/exe" : "/proc/self/nil",
			       sizeof("/proc/self/exe"));
	}
}

static void act(const uint8_t *step)
{
	uint32_t slot = step[1] % SLOTS;

	switch (step[0] % ACTIONS) {
	case JOIN:
		return join(slot, step);
	case ASK:
		return ask(slot, step);
	case EDGE:
		map->edges[step[1] % 16] = session_edge(step[2], (uint64_t)step[3] << 8 | step[4]);
		return;
	case EXTEND:
		return extend(slot);
	case ROUND:
		if (rounds++ < MAX_ROUNDS) {
			confine();
			arena_wake(&tracer.arena);
			tracer_round(&tracer);
			worker_join(&tracer.answers.worker);
		}
		return;
	case SCRIBBLE:
		return scribble(step);
	case NODE:
		return write_node(step);
	default:
		return write_event(slot, step);
	}
}

static void check_call(void *context, struct trace_call *call)
{
	const struct trace_call *caller = trace_caller(call);

	CHECK(!context && call->start_ns <= call->end_ns);
	CHECK(!caller || caller->start_ns <= call->start_ns);
}

static void check_trace(const char *path)
{
	struct trace *trace = trace_open(path);

	CHECK(!trace->error &&
	      !trace_read(trace, NULL,
	                  &(struct trace_visitor){
				  .leave = check_call, .folds = true, .values = true }));
	CHECK(!trace->cut && !trace->damaged_chunks);
	trace_close(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char folder[] = "/tmp/latent-fuzz-XXXXXX", *path = xasprintf("%s/trace", mkdtemp(folder));
	struct record_settings settings = { .output = path,
		                            .clock = CLOCK_CHOICE_MONOTONIC,
		                            .min_ns = size % 2 * 100 };
	struct session_config config;
	void *memory;

	CHECK(tracer_configure(&settings, &config) && tracer_open(&tracer, &settings));
	memory = mmap(NULL, session_size(&config), PROT_READ | PROT_WRITE,
	              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(memory != MAP_FAILED);
	arena_adopt(&tracer.arena, memory, &config);
	tracer_start(&tracer);
	memset(last, 0, sizeof(last));
	blocks_taken = rounds = 0;
	for (size_t at = 0; at + STEP <= size; at += STEP)
		act(data + at);
	confine();
	CHECK(tracer_finish(&tracer, TRACE_ENDING_EXIT, 0));
	check_trace(path);
	CHECK(!unlink(path) && !rmdir(folder) && !munmap(memory, session_size(&config)));
	selection_free(&settings.selection);
	free(path);
	return 0;
}
