/* Passes a string whose page comes and goes, and one on a small stack. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"
#include "kept.h"

#define PAGE (1 << 16)
#define SMALL_STACK 1280

static char *page;
static atomic_bool done;

KEPT void take(const char *text)
{
	USE(text != NULL);
}

static void *flicker(void *unused)
{
	while (!done) {
		mprotect(page, PAGE, PROT_NONE);
		mprotect(page, PAGE, PROT_READ);
	}
	return unused;
}

static void cramped(void)
{
	take("here");
}

static char *map(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

int main(void)
{
	char *stack = map(2 * (size_t)PAGE);
	ucontext_t here, there;
	pthread_t thread;

	page = memcpy(map(PAGE), "here", sizeof("here"));
	CHECK_EQ(pthread_create(&thread, NULL, flicker, NULL), 0);
	for (int i = 0; i < 20000; i++)
		take(page);
	done = true;
	CHECK_EQ(pthread_join(thread, NULL), 0);

	CHECK_EQ(mprotect(stack, PAGE, PROT_NONE), 0);
	CHECK_EQ(getcontext(&there), 0);
	there.uc_stack = (stack_t){ .ss_sp = stack + PAGE, .ss_size = SMALL_STACK };
	there.uc_link = &here;
	makecontext(&there, cramped, 0);
	return swapcontext(&here, &there);
}
