/* The vector of changes. */
#include <errno.h>

#include "base/memory.h"
#include "base/string.h"
#include "common/macros.h"
#include "text/commit.h"

#define MOST_CHANGES (SIZE_MAX / 4 / sizeof(struct text_change))

void text_batch_init_in(struct text_batch *batch, unsigned int flags, struct text_change *storage,
                        size_t capacity)
{
	batch->changes = storage;
	batch->capacity = capacity;
	batch->flags = flags;
	batch->allocated = false;
	text_batch_clear(batch);
}

void text_batch_init(struct text_batch *batch, unsigned int flags)
{
	text_batch_init_in(batch, flags, batch->few, ARRAY_SIZE(batch->few));
}

void text_batch_clear(struct text_batch *batch)
{
	batch->count = 0;
	batch->error = 0;
	batch->left_out = 0;
	batch->culprit = NULL;
	batch->unsorted = false;
}

void text_batch_free(struct text_batch *batch)
{
	if (batch->allocated)
		memory_free(batch->changes, batch->capacity * sizeof(*batch->changes));
	text_batch_init(batch, batch->flags);
}

int text_batch_reserve(struct text_batch *batch, size_t count)
{
	const size_t each = sizeof(*batch->changes);

	if (count <= batch->capacity - batch->count)
		return 0;
	if (count > MOST_CHANGES - batch->count)
		return -ENOMEM;

	size_t size = align_up(max(batch->count + count, 2 * batch->capacity) * each, page_size());
	struct text_change *changes =
		memory_grow(batch->allocated ? batch->changes : NULL, batch->capacity * each, size);

	if (!changes)
		return -ENOMEM;
	if (!batch->allocated)
		bytes_copy(changes, batch->changes, batch->count * each);
	batch->changes = changes;
	batch->capacity = size / each;
	batch->allocated = true;
	return 0;
}

void text_batch_shrink(struct text_batch *batch, size_t count)
{
	const size_t each = sizeof(*batch->changes);
	size_t kept = align_up(max(count, (size_t)1) * each, page_size());

	if (!batch->allocated || kept >= batch->capacity * each)
		return;
	memory_free((char *)batch->changes + kept, batch->capacity * each - kept);
	batch->capacity = kept / each;
}

void text_batch_expect(struct text_batch *batch, size_t count)
{
	uintptr_t start = align_up((uintptr_t)(batch->changes + batch->count), page_size());
	uintptr_t end = (uintptr_t)(batch->changes + min(batch->count + count, batch->capacity));

	if (batch->allocated && end > start)
		memory_populate((void *)start, end - start);
}

static inline void append(struct text_batch *batch, uint8_t *address, const uint8_t *old,
                          const uint8_t *new, size_t length)
{
	struct text_change *change = &batch->changes[batch->count];

	if (batch->count++ && change[-1].address > address)
		batch->unsorted = true;
	change->address = address;
	change->length = (uint8_t)length;
	code_copy(change->old, old, length);
	code_copy(change->new, new, length);
}

int text_batch_fail(struct text_batch *batch, int error, const void *culprit)
{
	if (!batch->error) {
		batch->error = error;
		batch->culprit = culprit;
	}
	return error;
}

static __attribute__((noinline)) int queue_in_parts(struct text_batch *batch, uint8_t *address,
                                                    const uint8_t *old, const uint8_t *new,
                                                    size_t length)
{
	if (text_batch_reserve(batch, (length - 1) / ARCH_INSN_MAX + 1))
		return text_batch_fail(batch, -ENOMEM, address);
	for (size_t at = 0; at < length; at += ARCH_INSN_MAX)
		append(batch, address + at, old + at, new + at,
		       min(length - at, (size_t)ARCH_INSN_MAX));
	return 0;
}

int text_batch_queue(struct text_batch *batch, void *address, const void *old, const void *new,
                     size_t length)
{
	bool one_insn = length <= ARCH_INSN_MAX && (uintptr_t)address % ARCH_INSN_ALIGN == 0;

	if (!length || (!one_insn && !(batch->flags & TEXT_QUIESCENT)) ||
	    length > UINTPTR_MAX - (uintptr_t)address)
		return text_batch_fail(batch, -EINVAL, address);
	if (length != ARCH_BRANCH_SIZE || batch->count == batch->capacity)
		return queue_in_parts(batch, address, old, new, length);
	append(batch, address, old, new, ARCH_BRANCH_SIZE);
	return 0;
}

void text_batch_reverse(struct text_batch *batch)
{
	for_each_change(change, batch->changes, batch->count) {
		for (size_t i = 0; i < change->length; i++) {
			uint8_t old = change->old[i];

			change->old[i] = change->new[i];
			change->new[i] = old;
		}
	}
}

/* Puts @change in the heap of @count changes, at the hole @at or below it. */
static void sift_down(struct text_change *heap, size_t count, size_t at, struct text_change change)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].address > heap[child].address;
		if (heap[child].address <= change.address)
			break;
		heap[at] = heap[child];
	}
	heap[at] = change;
}

/* Heapsort, which needs neither memory nor stack. */
void text_batch_sort(struct text_batch *batch)
{
	struct text_change *heap = batch->changes;

	if (!batch->unsorted)
		return;
	for (size_t at = batch->count / 2; at--;)
		sift_down(heap, batch->count, at, heap[at]);
	for (size_t count = batch->count - 1; count; count--) {
		struct text_change last = heap[count];

		heap[count] = heap[0];
		sift_down(heap, count, 0, last);
	}
	batch->unsorted = false;
}

int text_poke(void *address, const void *old, const void *new, size_t length, unsigned int flags)
{
	struct text_batch batch;

	text_batch_init(&batch, flags);
	text_batch_queue(&batch, address, old, new, length);

	int error = text_batch_commit(&batch);

	text_batch_free(&batch);
	return error;
}
