/*
 * A core dump of a program that was recording itself, scribbled on anywhere and cut anywhere. It
 * is refused, or gives a trace that is whole. A real dump is too large for a fuzzer to find the few
 * bytes that matter, so the input is a list of changes to a small one.
 */
#include <elf.h>
#include <fcntl.h>
#include <latent/item.h>
#include <signal.h>
#include <string.h>
#include <sys/procfs.h>
#include <unistd.h>

#include "abi/catalog.h"
#include "check.h"
#include "cli/session/recover.h"
#include "trace/read/trace.h"

#define STEP 4
#define THREADS 2
#define BLOCKS 4
#define EVENTS 12
#define SITES 4
#define ARENA UINT64_C(0x10000000)
#define HEAP UINT64_C(0x1000)
#define SEGMENTS (6 + BLOCKS)

static const struct session_config config = {
	.blocks = BLOCKS, .threads = THREADS, .ring_blocks = 2, .overwrite = true, .edge_shift = 6
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order of a dump */
static struct dump {
	Elf64_Ehdr elf;
	Elf64_Phdr segments[SEGMENTS];
	struct __attribute__((packed)) {
		Elf64_Nhdr header;
		char name[8];
		struct elf_prstatus status;
	} note;
	struct heap {
		struct catalog catalog;
		void *files[1], *tracepoints[1];
		struct code_file file;
		uint32_t offsets[SITES];
		uint8_t plans[SITES];
		char path[12];
		struct latent_item item;
		char names[8];
	} heap;
	struct session_thread threads[THREADS];
	uint64_t edges[SITES + 1];
	struct {
		_Alignas(BLOCK_EVENTS) char bytes[BLOCK_EVENTS + EVENTS * EVENT_SIZE];
	} blocks[BLOCKS];
	_Alignas(64) char header[offsetof(struct session, flight)];
} dump;

#define IN_HEAP(member) ((void *)(HEAP + offsetof(struct heap, member)))

static void fill_heap(struct heap *heap)
{
	*heap = (struct heap){
		.catalog = { .run = { .start_ns = 1000, .scale = UINT64_C(1) << 32 },
		             .files = { IN_HEAP(files), 1, 1 },
		             .tracepoints = { IN_HEAP(tracepoints), 1, 1 },
		             .wanted = SITES },
		.files = { IN_HEAP(file) },
		.tracepoints = { IN_HEAP(item) },
		.file = { .id = 1,
		          .path = IN_HEAP(path),
		          .size = 256,
		          .position = POSITION_FIRST_FILE,
		          .first_function = 1,
		          .count = SITES,
		          .planned = SITES,
		          .offsets = IN_HEAP(offsets),
		          .plans = IN_HEAP(plans) },
		.offsets = { 0, 64, 128, 192 },
		.plans = { PLAN_TIMED, PLAN_TIMED, PLAN_TIMED, PLAN_UNTIMED },
		.path = "absent",
		.item = { .size = sizeof(heap->item) + sizeof(heap->names),
		          .arguments = { 1, LATENT_KIND_STRING } },
		.names = "a:b\0c",
	};
}

/* Each thread has two blocks, of calls that go three deep. */
static void fill_block(uint32_t at)
{
	static struct session_block block;

	block = (struct session_block){ .head = EVENTS * EVENT_SIZE | (at % 2 ? 0 : BLOCK_SEALED),
		                        .owner = at / 2,
		                        .sequence = at % 2,
		                        .previous = at % 2 ? at : 0 };
	for (uint64_t i = 0; i < EVENTS; i++) {
		uint64_t kind = i % 6 < 3 ? EVENT_ENTRY : EVENT_EXIT;
		uint64_t depth = i % 6 < 3 ? i % 6 : 5 - i % 6;

		block.events[i] =
			(struct event){ kind << EVENT_TIME_BITS | (at * EVENTS + i + 1),
			                (100 - 2 * depth) << EVENT_ID_BITS | (depth + 1) };
	}
	memcpy(&dump.blocks[at], &block, sizeof(dump.blocks[at]));
}

static void fill_arena(void)
{
	static struct session header;

	header.magic = SESSION_MAGIC;
	header.version = SESSION_VERSION;
	header.config = config;
	header.address = ARENA;
	header.catalog_address = HEAP;
	header.edge_count = SITES;
	header.used_threads[0] = (1U << THREADS) - 1;
	header.used_blocks[0] = (1U << BLOCKS) - 1;
	memcpy(dump.header, &header, sizeof(dump.header));
	for (uint32_t i = 0; i < THREADS; i++)
		dump.threads[i] = (struct session_thread){ .ready = 1,
			                                   .process = 1,
			                                   .pid = 7,
			                                   .tid = 7 + (int32_t)i,
			                                   .stack_top = 1024,
			                                   .stack_size = 1024,
			                                   .taken_blocks = 2 };
	for (uint32_t i = 1; i <= SITES; i++)
		dump.edges[i] = session_edge(i, POSITION_FIRST_FILE + 8);
	for (uint32_t i = 0; i < BLOCKS; i++)
		fill_block(i);
}

#define SEGMENT(type, address, member)                                                      \
	((Elf64_Phdr){ type, 0, (size_t)((char *)&dump.member - (char *)&dump), address, 0, \
	               sizeof(dump.member), sizeof(dump.member), 4 })

static void fill_dump(void)
{
	Elf64_Phdr *segment = dump.segments;

	memset(&dump, 0, sizeof(dump));
	dump.elf = (Elf64_Ehdr){ .e_ident = ELFMAG "\2\1\1",
		                 .e_type = ET_CORE,
		                 .e_version = EV_CURRENT,
		                 .e_phoff = offsetof(struct dump, segments),
		                 .e_phentsize = sizeof(*segment),
		                 .e_phnum = SEGMENTS };
	*segment++ = SEGMENT(PT_NOTE, 0, note);
	*segment++ = SEGMENT(PT_LOAD, HEAP, heap);
	*segment++ = SEGMENT(PT_LOAD, ARENA, header);
	*segment++ = SEGMENT(PT_LOAD, ARENA + session_threads_offset(), threads);
	*segment++ = SEGMENT(PT_LOAD, ARENA + session_edges_offset(&config), edges);
	for (size_t i = 0; i < BLOCKS; i++)
		*segment++ =
			SEGMENT(PT_LOAD, ARENA + session_blocks_offset(&config) + i * BLOCK_SIZE,
		                blocks[i]);
	dump.note.header = (Elf64_Nhdr){ sizeof("CORE"), sizeof(dump.note.status), NT_PRSTATUS };
	strcpy(dump.note.name, "CORE");
	dump.note.status.pr_cursig = SIGSEGV;
	dump.note.status.pr_pid = 7;
	fill_heap(&dump.heap);
	fill_arena();
}

/* Returns the dump's size after the change. */
static size_t change(const uint8_t *step, size_t size)
{
	static const size_t parts[] = { 0, offsetof(struct session, status),
		                        offsetof(struct session, edge_count),
		                        offsetof(struct session, used_threads),
		                        offsetof(struct session, used_blocks) };
	size_t at = step[1] | (size_t)step[2] << 8;

	if (step[0] == UINT8_MAX)
		return at % size + 1;
	if (step[0] < 32 * ARRAY_SIZE(parts) / 2)
		dump.header[parts[step[0] % ARRAY_SIZE(parts)] + step[1]] = (char)step[3];
	else
		((uint8_t *)&dump)[at % offsetof(struct dump, header)] = step[3];
	return size;
}

static void count_call(void *count, struct trace_call *call)
{
	CHECK(call->start_ns <= call->end_ns);
	++*(size_t *)count;
}

static size_t count_calls(const char *path)
{
	struct trace *trace = trace_open(path);
	size_t count = 0;

	CHECK(!trace->error &&
	      !trace_read(trace, NULL,
	                  &(struct trace_visitor){
				  .context = &count, .leave = count_call, .values = true }));
	CHECK(!trace->cut && !trace->damaged_chunks);
	trace_close(trace);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char folder[] = "/tmp/latent-fuzz-XXXXXX", *core = xasprintf("%s/core", mkdtemp(folder));
	char *trace = xasprintf("%s/trace", folder);
	int fd = creat(core, 0600);
	size_t length = sizeof(dump), calls;

	fill_dump();
	for (size_t at = 0; at + STEP <= size; at += STEP)
		length = change(data + at, length);
	CHECK(write(fd, &dump, length) == (ssize_t)length && !close(fd));
	calls = recover_core(core, trace) ? count_calls(trace) : 0;
	CHECK(size >= STEP || calls == BLOCKS * EVENTS / 2);
	unlink(trace);
	CHECK(!unlink(core) && !rmdir(folder));
	free(core);
	free(trace);
	return 0;
}
