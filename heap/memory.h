/* Allocation that ends the command when memory runs out, and a growing array. */
#ifndef HEAP_MEMORY_H
#define HEAP_MEMORY_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include "common/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Checks what another allocator has returned. */
void *allocated(void *memory) NEVER_NULL;
void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *old, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0) NEVER_NULL;

/*
 * A growing array, empty when zeroed: `ARRAY(int) numbers = { 0 };`. Growing moves the items.
 * The macros take its address and evaluate that more than once.
 */
#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

typedef ARRAY(const char *) string_array;
typedef ARRAY(unsigned char) byte_array;

/* Returns @items with room for at least @wanted. The new room is zeroed. */
void *array_grow(void *items, size_t *capacity, size_t wanted, size_t size) NEVER_NULL;

#define array_reserve(array, wanted)                                                             \
	({                                                                                       \
		size_t wanted_ = (wanted);                                                       \
		if (unlikely(wanted_ > (array)->capacity || !(array)->items))                    \
			(array)->items = array_grow((array)->items, &(array)->capacity, wanted_, \
			                            sizeof(__typeof__(*(array)->items)));        \
	})

/* Appends an item, which may be a compound literal, and returns its address. */
#define array_push(array, ...)                                   \
	({                                                       \
		__typeof__(*(array)->items) item_ = __VA_ARGS__; \
		array_reserve(array, (array)->count + 1);        \
		(array)->items[(array)->count] = item_;          \
		&(array)->items[(array)->count++];               \
	})

/* The address of item @index, for tables by id. Items that never existed start as zeros. */
#define array_at(array, index)                            \
	({                                                \
		size_t index_ = (index);                  \
		if (unlikely(index_ >= (array)->count)) { \
			array_reserve(array, index_ + 1); \
			(array)->count = index_ + 1;      \
		}                                         \
		&(array)->items[index_];                  \
	})

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_sort(array, compare)                                                                 \
	({                                                                                         \
		if ((array)->count > 1)                                                            \
			qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), \
			      compare);                                                            \
	})

/* For sorting and searching items that are a uint64_t, or start with one. */
int compare_addresses(const void *left, const void *right);

#define array_free(array)                               \
	({                                              \
		free((array)->items);                   \
		(array)->items = NULL;                  \
		(array)->count = (array)->capacity = 0; \
	})

/* Declares @item, a pointer to each item in turn. */
#define array_for_each(item, array)                                \
	for (__typeof__ (&*(array)->items)(item) = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

#endif
