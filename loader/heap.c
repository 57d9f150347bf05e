/*
 * The borrowed thread may have been anywhere inside the program's allocator, so dlopen() gets
 * memory from here. ld.so may free or grow such a block at any later time, so its calls to free()
 * and realloc() come by here for good. Everything else goes on to the program's allocator by a tail
 * call, since leak checkers know ld.so's blocks by the return address.
 *
 * libc frees ld.so's blocks too, in __libc_freeres(), so its calls to free() stay as well. So do
 * those to realloc(), if its list of fork handlers is full when the loader adds its own.
 */
#include <sys/mman.h>

#include "loader/loader.h"

struct block {
	size_t size;
	_Alignas(16) char bytes[];
};

extern char heap[];
static size_t used;
static void *_Atomic loading_thread;
static long loading_process;
static bool lending;       /* that thread is adding fork handlers */
static char *_Atomic lent; /* the bytes that their list has moved to */

#define program(function, type) ((type)setup.slots.ld_so[function].target)

/* In a child that was forked meanwhile, a new thread may get the same pointer. */
static bool is_loading(void)
{
	return loading_thread && loading_thread == thread_pointer() &&
	       loading_process == sys(getpid);
}

static void start_loading(bool lends)
{
	lending = lends;
	loading_process = sys(getpid);
	loading_thread = thread_pointer();
}

static bool is_ours(const void *memory)
{
	return (uintptr_t)memory - (uintptr_t)heap < setup.slots.heap_size ||
	       (lent && memory == lent);
}

/* Nothing is used twice, so a new block is zeroed. */
void *heap_carve(size_t size)
{
	struct block *block = (void *)&heap[used];

	if (size > setup.slots.heap_size || used + sizeof(*block) + size >= setup.slots.heap_size)
		return NULL;
	used += align_up(sizeof(*block) + size, _Alignof(struct block));
	block->size = size;
	return block->bytes;
}

/* The list may be of any size, and libc would drop all handlers if it could not grow. */
static void *lend(size_t size)
{
	long words[BORROW_SYSCALL_WORDS] = { SYS_mmap, 0, (long)(sizeof(struct block) + size) };
	struct block *block;

	words[3] = PROT_READ | PROT_WRITE;
	words[4] = MAP_PRIVATE | MAP_ANONYMOUS;
	words[5] = -1;
	if (borrow_syscall(words) < 0)
		return program(HEAP_CALLOC, void *(*)(size_t, size_t))(1, size);
	block = (void *)words[0];
	block->size = size;
	lent = block->bytes;
	return block->bytes;
}

static void *heap_malloc(size_t size)
{
	if (is_loading())
		return lending ? lend(size) : heap_carve(size);
	return program(HEAP_MALLOC, void *(*)(size_t))(size);
}

static void *heap_calloc(size_t count, size_t size)
{
	if (is_loading())
		return heap_malloc(count * size);
	return program(HEAP_CALLOC, void *(*)(size_t, size_t))(count, size);
}

/* The kernel reads the set of signals before it finds the request senseless. */
static bool is_readable(uintptr_t page)
{
	return sys(rt_sigprocmask, -1, (long)page, 0, sizeof(uint64_t)) != -EFAULT;
}

/* How much of the first @most bytes to keep. A block of the program's does not tell its size. */
static size_t size_to_copy(const char *old, size_t most)
{
	uintptr_t end = align_up((uintptr_t)old + 1, setup.slots.page_size);

	if (is_ours(old))
		return min(most, ((const struct block *)(const void *)old)[-1].size);
	while (end - (uintptr_t)old < most && is_readable(end))
		end += setup.slots.page_size;
	return min(most, end - (uintptr_t)old);
}

static void *heap_realloc(char *old, size_t size)
{
	volatile char *new;

	if (!is_ours(old) && !is_loading())
		return program(HEAP_REALLOC, void *(*)(void *, size_t))(old, size);
	if (old && !is_ours(old) && !lending)
		return NULL;
	new = heap_malloc(size);
	for (size_t i = old && new ? size_to_copy(old, size) : 0; i--;)
		new[i] = old[i];
	return (void *)new;
}

/*
 * While the load lasts, ld.so frees nothing on any thread. Another thread may do so under the lock
 * on the list of threads, and must not then wait for the allocator.
 */
static void ld_so_free(void *memory)
{
	if (!is_ours(memory) && !loading_thread)
		program(HEAP_FREE, void (*)(void *))(memory);
}

static void libc_free(void *memory)
{
	if (!is_ours(memory) && !is_loading())
		program(HEAP_FREE, void (*)(void *))(memory);
}

static int set_slot(const struct heap_slot *slot, void *target)
{
	size_t size = setup.slots.page_size;
	long page = (long)align_down((uintptr_t)slot->address, size), error = 0;

	if (!slot->address || *slot->address == target)
		return 0;
	if (slot->read_only)
		error = sys(mprotect, page, (long)size, PROT_READ | PROT_WRITE);
	if (error)
		return (int)error;
	__atomic_store_n(slot->address, target, __ATOMIC_SEQ_CST);
	if (slot->read_only)
		sys(mprotect, page, (long)size, PROT_READ);
	return 0;
}

static int divert(const struct heap_slot *slots, void (*free)(void *))
{
	return set_slot(&slots[HEAP_FREE], (void *)free) ?:
	       set_slot(&slots[HEAP_REALLOC], (void *)heap_realloc) ?:
	       set_slot(&slots[HEAP_CALLOC], (void *)heap_calloc) ?:
	       set_slot(&slots[HEAP_MALLOC], (void *)heap_malloc);
}

/* libc itself allocates only the message of a dlopen() that fails. */
int heap_divert(void)
{
	start_loading(false);
	return divert(setup.slots.ld_so, ld_so_free) ?: divert(setup.slots.libc, libc_free);
}

int heap_divert_libc(void)
{
	start_loading(true);
	return divert(setup.slots.libc, libc_free);
}

void heap_restore(void)
{
	for (size_t i = 0; i < HEAP_FUNCTIONS; i++) {
		bool takes_blocks = i == HEAP_FREE || i == HEAP_REALLOC;

		if (!takes_blocks || (i == HEAP_REALLOC && !lent))
			set_slot(&setup.slots.libc[i], setup.slots.libc[i].target);
		if (!takes_blocks)
			set_slot(&setup.slots.ld_so[i], setup.slots.ld_so[i].target);
	}
	loading_thread = NULL;
}
