#include "record/claim.h"

#include <errno.h> /* program_invocation_short_name */
#include <sys/prctl.h>
#include <sys/resource.h>

#include "arch_record.h"
#include "base/string.h"
#include "base/sys.h"
#include "record/fork.h"
#include "record/recorder.h"

/* glibc's thread descriptor is larger than this, and names the stack within it. */
#define DESCRIPTOR_WORDS 240

extern void *__libc_stack_end;

/* The lowest clear bit, or @count. Memory that is warm is so used again first. */
static uint32_t first_clear(_Atomic uint64_t *bits, uint32_t count)
{
	for (uint32_t at = 0; at < count; at += 64) {
		uint64_t clear = ~atomic_load_explicit(&bits[at / 64], memory_order_relaxed);

		if (clear)
			return min(at + (uint32_t)__builtin_ctzll(clear), count);
	}
	return count;
}

/* Acquire: pairs with session_release(), so the last user is done with what is claimed. */
static uint32_t claim_bit(_Atomic uint64_t *bits, uint32_t count)
{
	for (;;) {
		uint32_t at = first_clear(bits, count);
		uint64_t bit = UINT64_C(1) << at % 64;

		if (at == count ||
		    !(atomic_fetch_or_explicit(&bits[at / 64], bit, memory_order_acquire) & bit))
			return at;
	}
}

uint32_t blocks_filled(void)
{
	return first_clear(recorder.map.header->used_blocks, recorder.map.config.blocks);
}

bool blocks_left(void)
{
	return blocks_filled() < recorder.map.config.blocks;
}

uint32_t threads_taken(void)
{
	return session_count_used(recorder.map.header->used_threads, recorder.map.config.threads);
}

bool threads_left(void)
{
	const struct session_map *map = &recorder.map;

	return first_clear(map->header->used_threads, map->config.threads) < map->config.threads;
}

struct session_block *claim_block(void)
{
	const struct session_map *map = &recorder.map;
	uint32_t at = claim_bit(map->header->used_blocks, map->config.blocks);
	struct session_block *block = &map->blocks[at];

	if (at == map->config.blocks)
		return NULL;
	/* A head that a thread read in an earlier recording must not come again. */
	if (!block->head) {
		block->head = recorder.epoch * (BLOCK_LIFE << 16);
		recorder_first_use(block, sizeof(*block));
	}
	session_block_renew(block);
	return block;
}

uint32_t block_number(const struct session_block *block)
{
	return (uint32_t)(block - recorder.map.blocks) + 1;
}

void release_block(struct session_block *block)
{
	session_release(recorder.map.header->used_blocks, block_number(block) - 1);
}

/*
 * pthread_getattr_np() allocates and reads files. But a thread's descriptor lies at the top of its
 * stack and holds that stack's address and size side by side, so they can be recognised.
 */
static void find_stack(struct session_thread *thread)
{
	const uintptr_t *words = arch_thread_descriptor();
	uintptr_t self = (uintptr_t)words;
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	for (size_t i = 0; i < DESCRIPTOR_WORDS; i++) {
		uintptr_t low = words[i], size = words[i + 1];

		if (low > size && low < self && low + size - self - 1 < ARCH_DESCRIPTOR_DEPTH) {
			thread->stack_top = self;
			thread->stack_size = self - low;
			return;
		}
	}
	sys(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
	thread->stack_top = (uintptr_t)__libc_stack_end;
	thread->stack_size = min(limit.rlim_cur, (rlim_t)1 << 32);
}

/* glibc's short name points into argv[0], which a server may have replaced by a title. */
static void name_program(struct session_thread *thread)
{
	const char *name = program_invocation_short_name;

	if (name && *name && (name == program_invocation_name || name[-1] == '/'))
		string_copy(thread->program, sizeof(thread->program), name);
	else
		sys(prctl, PR_GET_NAME, thread->program);
}

struct session_thread *claim_thread(uint64_t generation)
{
	const struct session_map *map = &recorder.map;
	uint32_t at = claim_bit(map->header->used_threads, map->config.threads);
	struct session_thread *thread = &map->threads[at];

	if (at == map->config.threads)
		return NULL;
	recorder_first_use(thread, sizeof(*thread));
	thread->process = (uint32_t)generation;
	thread->image = recorder.image;
	thread->parent = recorder_process.parent;
	thread->pid = recorder_process.pid;
	/* A vfork child borrows its parent's thread, which will outlive it and keep this slot. */
	thread->tid = sys(getpid) == thread->pid ? (int32_t)sys(gettid) : 0;
	thread->pid_namespace = recorder_process.pid_namespace;
	name_program(thread);
	thread->fork = fork_take_ticket();
	find_stack(thread);
	/* Release: pairs with the loads in tasks_discover() and flight_copy(). */
	atomic_store_explicit(&thread->ready, 1, memory_order_release);
	return thread;
}
