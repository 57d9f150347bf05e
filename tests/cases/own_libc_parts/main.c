/* Replaces malloc and its relatives with a locked arena, and brings its own
   memcpy, memset and strlen. Re-entering the arena is a fatal error. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static _Alignas(64) char arena[256 << 20];
static size_t used;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

KEEP void *memcpy(void *to, const void *from, size_t n)
{
	for (size_t i = 0; i < n; i++)
		((volatile char *)to)[i] = ((const char *)from)[i];
	return to;
}

KEEP void *memset(void *to, int c, size_t n)
{
	for (size_t i = 0; i < n; i++)
		((volatile char *)to)[i] = (char)c;
	return to;
}

KEEP size_t strlen(const char *s)
{
	size_t n = 0;
	while (((const volatile char *)s)[n])
		n++;
	return n;
}

KEEP char *carve(size_t align, size_t n)
{
	uintptr_t at = ((uintptr_t)arena + used + 16 + align - 1) & -align;
	if (n > sizeof arena || at + n > (uintptr_t)arena + sizeof arena)
		return NULL;
	used = at + n - (uintptr_t)arena;
	((size_t *)at)[-1] = n;
	return (char *)at;
}

KEEP void *aligned_alloc(size_t align, size_t n)
{
	if (pthread_mutex_lock(&lock))
		_exit(2);
	void *p = carve(align < 16 ? 16 : align, n);
	pthread_mutex_unlock(&lock);
	return p;
}

KEEP void *malloc(size_t n)
{
	return aligned_alloc(16, n);
}
KEEP void *memalign(size_t align, size_t n)
{
	return aligned_alloc(align, n);
}
KEEP void *calloc(size_t a, size_t b)
{
	return __builtin_mul_overflow(a, b, &a) ? NULL : aligned_alloc(16, a);
}
KEEP int posix_memalign(void **p, size_t align, size_t n)
{
	return (*p = aligned_alloc(align, n)) ? 0 : ENOMEM;
}

KEEP void free(void *p)
{
	if (p && (uintptr_t)p - (uintptr_t)arena > sizeof arena)
		_exit(3);
}

KEEP void *realloc(void *old, size_t n)
{
	void *p = aligned_alloc(16, n);
	size_t had = old ? *(size_t *)((uintptr_t)old - sizeof had) : 0;
	return p && had ? memcpy(p, old, had < n ? had : n) : p;
}

KEEP char *duplicate(const char *s)
{
	size_t n = strlen(s) + 1;
	return memcpy(malloc(n), s, n);
}

KEEP void *worker(void *arg)
{
	for (int i = 0; i < 2000; i++) {
		char *copy = duplicate(arg);
		CHECK(strcmp(copy, arg) == 0);
		free(memset(copy, 0, 4));
	}
	return NULL;
}

int main(void)
{
	pthread_t t[3];
	for (int i = 0; i < 3; i++)
		CHECK(pthread_create(&t[i], NULL, worker, "marmalade") == 0);
	for (int i = 0; i < 3; i++)
		pthread_join(t[i], NULL);
	puts(duplicate("done"));
	return 0;
}
