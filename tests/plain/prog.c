/* A small program for the tests of patterns. It may load ./plugin.so, which is this file too. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noipa))

KEEP long leaf(long x)
{
	return x * 1000003 + 1;
}

KEEP __attribute__((cold)) long rarely(long x)
{
	return x * 7;
}

/* Its rare path becomes a part of its own, without a frame. */
KEEP long split(long x, long *p)
{
	if (__builtin_expect(x == 5, 0)) {
		*p += x * x;
		return rarely(*p);
	}
	return x + *p;
}

KEEP static long only_jumped_to(long x)
{
	return leaf(x) + 3;
}

KEEP long jumper(long x)
{
	return only_jumped_to(x + 100000);
}

static long by_adding(long x)
{
	return x + x + 100000;
}

static long by_shifting(long x)
{
	return (x << 1) + 200000;
}

static volatile int prefers_adding = 1;

static long (*pick(void))(long)
{
	return prefers_adding ? by_adding : by_shifting;
}

long twice(long x) __attribute__((ifunc("pick")));

KEEP long work(long n, const char *label)
{
	long sum = 0;

	for (long i = 0; i < n; i++) {
		char *volatile block = malloc(1234);

		sum += split(i, &(long){ 1 }) + jumper(i) + twice(i) + (long)strlen(label + i % 2);
		free(block);
	}
	return sum;
}

int main(int argc, char **argv)
{
	long sum = work(10, "label");

	for (int i = 0; argc > 1 && i < 3; i++) {
		void *plugin = dlopen(argv[1], RTLD_NOW);

		sum += ((long (*)(long, const char *))dlsym(plugin, "work"))(7, "plugin");
		dlclose(plugin);
	}
	printf("%ld\n", sum);
	return 0;
}
