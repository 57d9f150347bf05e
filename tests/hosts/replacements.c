/* The program's own versions of libc's functions. They have sites, and count their calls. */
#include <stddef.h>
#include <time.h>

#include "scenes.h"

static unsigned long uses;
static _Alignas(16) char heap[1 << 20];
static size_t heap_used;

KEEP void *malloc(size_t size)
{
	uses++;
	heap_used += (size + 15) / 16 * 16;
	return heap_used > sizeof(heap) ? NULL : heap + sizeof(heap) - heap_used;
}

KEEP void *calloc(size_t nmemb, size_t size)
{
	return malloc(nmemb * size);
}

KEEP void free(void *ptr)
{
	uses += ptr != NULL;
}

KEEP void *memcpy(void *dest, const void *src, size_t n)
{
	uses++;
	for (size_t i = 0; i < n; i++)
		((volatile char *)dest)[i] = ((const char *)src)[i];
	return dest;
}

KEEP void *memset(void *s, int c, size_t n)
{
	uses++;
	for (size_t i = 0; i < n; i++)
		((volatile char *)s)[i] = (char)c;
	return s;
}

KEEP int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	uses++;
	*tp = (struct timespec){ clock_id, 0 };
	return 0;
}

KEEP char *getenv(const char *name)
{
	uses += *name != 0;
	return NULL;
}

SCENE(count_uses)
{
	WORK(100000);
	work_in_thread(10);
	printf("%lu\n", uses);
}
