/* Pages for code that is made at run time. Sizes are rounded up to whole pages. */
#ifndef TEXT_CODE_H
#define TEXT_CODE_H

#include <stddef.h>

/*
 * Returns zeroed read-write pages, or NULL. A branch reaches all of them from @near, and from
 * anywhere within ARCH_BRANCH_REACH / 8 of it. They keep out of the way of the heap and the stack.
 * Use them for data, or make code of them with code_map().
 */
void *code_alloc(const void *near, size_t size);

/* The same for data that code at @near refers to, which only some CPUs need to have near. */
void *code_alloc_data(const void *near, size_t size);

/* The same as a reserve, for reserve_claim(). */
void *code_reserve_data(const void *near, size_t size);

void code_free(void *pages, size_t size);

/*
 * Puts a read-only executable copy of @bytes, padded with zeros, in place of whatever is mapped at
 * the page-aligned @dest; @bytes may be @dest. Other threads see the old pages or the new ones.
 * Takes no lock, is async-signal-safe, needs under 300 bytes of stack and works under PR_SET_MDWE.
 * Returns 0 or a negative errno.
 */
int code_map(void *dest, const void *bytes, size_t size);

/* The same, but @fill writes the code, once, into zeroed pages at @draft, which is not @dest. */
typedef void code_fill_fn(void *draft, size_t size, void *data);
int code_map_fill(void *dest, size_t size, code_fill_fn *fill, void *data);

#endif
