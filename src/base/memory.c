#include "base/memory.h"

#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/reserve.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/macros.h"

#define POOL_ALIGN 16
#define POOL_REFILL 16 /* blocks, at least */

size_t page_size(void)
{
	static _Atomic size_t known;
	size_t size = known;

	if (!size)
		known = size = getauxval(AT_PAGESZ);
	return size;
}

void *memory_alloc(size_t size)
{
	long memory = sys(mmap, NULL, size ? size : 1, PROT_READ | PROT_WRITE,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return sys_failed(memory) ? NULL : (void *)memory;
}

void *memory_grow(void *memory, size_t old_size, size_t new_size)
{
	if (!memory)
		return memory_alloc(new_size);
	if (new_size <= old_size)
		return memory;

	long moved = sys(mremap, memory, old_size ? old_size : 1, new_size, MREMAP_MAYMOVE);

	return sys_failed(moved) ? NULL : (void *)moved;
}

void memory_populate(void *memory, size_t size)
{
	if (size > 4 * page_size())
		sys(madvise, memory, size, MADV_POPULATE_WRITE);
}

/* It stays readable, since leak checkers and garbage collectors scan every module's data. */
void memory_set_aside(void *memory, size_t size)
{
	if (!reserve_hold(memory, size))
		sys(mprotect, memory, size, PROT_READ);
}

void memory_blank(void *memory, size_t size)
{
	sys(mmap, memory, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void memory_free(void *memory, size_t size)
{
	if (memory)
		sys(munmap, memory, size ? size : 1);
}

/* The kernel does the load, and is asked to wake nobody. */
long memory_compare(uintptr_t address, uint32_t value)
{
	return sys(futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, value);
}

void pool_free(struct pool *pool, void *block)
{
	*(void **)block = pool->free;
	pool->free = block;
}

static void pool_refill(struct pool *pool)
{
	size_t stride = align_up(pool->size, POOL_ALIGN);
	size_t size = align_up(stride * POOL_REFILL, page_size());
	char *blocks = memory_alloc(size);

	for (size_t at = 0; blocks && at + stride <= size; at += stride)
		pool_free(pool, blocks + at);
}

void *pool_alloc(struct pool *pool)
{
	if (!pool->free)
		pool_refill(pool);

	void *block = pool->free;

	if (block) {
		pool->free = *(void **)block;
		bytes_fill(block, 0, pool->size);
	}
	return block;
}
