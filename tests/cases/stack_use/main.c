/* A thread's first call, and those that fill one block of its ring after another, use little stack.
 */
#include <pthread.h>

#include "check.h"

enum {
	PAINT = 0xa5,
	OWN_FRAME = 256,
	ALLOWED = 1024
};
static _Alignas(4096) unsigned char stack[256 << 10];

KEEP int leaf(int x)
{
	return x + 1;
}

KEEP void *worker(void *unused)
{
	const unsigned char *top = __builtin_frame_address(0), *lowest = stack;

	/* libc has been here first, starting the thread. */
	for (volatile unsigned char *byte = stack; byte < top - OWN_FRAME; byte++)
		*byte = PAINT;
	for (int i = 0; i < 20000;)
		i = leaf(i);
	while (*lowest == PAINT)
		lowest++;
	if (top - lowest > ALLOWED)
		CHECK_EQ(top - lowest, ALLOWED);
	return unused;
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	CHECK(!pthread_attr_setstack(&attributes, stack, sizeof(stack)));
	CHECK(!pthread_create(&thread, &attributes, worker, NULL));
	return pthread_join(thread, NULL);
}
