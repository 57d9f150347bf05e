/*
 * Memory straight from the kernel, in whole pages: the program's allocator may be traced, locked
 * or not yet started. All of this is safe in signal handlers.
 */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14 */
#endif

#define SMALLEST_PAGE 4096    /* of any CPU: what lies within one is mapped whole or not at all */
#define HUGE_PAGE (2UL << 20) /* where pages are the smallest */

size_t page_size(void);

/* Returns zeroed, page-aligned memory, or NULL. */
void *memory_alloc(size_t size);

/*
 * Grows @memory, which may be NULL, keeping its contents; it may move. The pages that are added
 * are zero. Returns NULL and leaves @memory as it was if there is no room.
 */
void *memory_grow(void *memory, size_t old_size, size_t new_size);

/* Faults in pages that are about to be written, in one system call rather than one fault each. */
void memory_populate(void *memory, size_t size);

/* Keeps whole pages that are not needed yet out of the limits, until reserve_claim(). */
void memory_set_aside(void *memory, size_t size);

/* Puts read-only zeros, which take no memory, in the place of these pages. */
void memory_blank(void *memory, size_t size);

/* @memory may be NULL. @size is what was last asked for. */
void memory_free(void *memory, size_t size);

/* Compares an aligned word that may be unmapped: 0 if equal, -EAGAIN if not, or -EFAULT. */
long memory_compare(uintptr_t address, uint32_t value);

/* Blocks of one size, for objects much smaller than a page. The user does the locking. */
struct pool {
	size_t size;
	void *free;
};

/* Returns a zeroed block, or NULL. A block's memory stays mapped after pool_free(). */
void *pool_alloc(struct pool *pool);
void pool_free(struct pool *pool, void *block);

#endif
