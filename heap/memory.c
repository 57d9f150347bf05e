#include "heap/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

void *allocated(void *memory)
{
	if (!memory) {
		fputs("latent: error: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return allocated(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
	return allocated(calloc(count ?: 1, size ?: 1));
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return allocated(reallocarray(old, count ?: 1, size ?: 1));
}

char *xstrdup(const char *text)
{
	return allocated(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return allocated(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
	size_t grown = *capacity + *capacity / 2 + 4;

	if (grown < wanted)
		grown = wanted;
	items = xrealloc(items, grown, size);
	memset((char *)items + *capacity * size, 0, (grown - *capacity) * size);
	*capacity = grown;
	return items;
}

int compare_addresses(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}
