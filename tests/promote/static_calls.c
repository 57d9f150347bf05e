/* Under `latent cc`, a static call's sites lead straight to its target. */
#include <dlfcn.h>
#include <latent/call.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"

static const uint8_t *volatile returns_to;
static atomic_bool stop;
static atomic_long calls;

KEEP long first(long x)
{
	returns_to = __builtin_return_address(0);
	return x + 1;
}

KEEP long second(long x)
{
	return x + 2;
}

LATENT_DEFINE_CALL(step, first);

KEEP long by_call(long x)
{
	return 10 * latent_call(step)(x);
}

KEEP long by_tail_call(long x)
{
	return x ? latent_call(step)(x) : 0;
}

static const void *callee(const uint8_t *return_address)
{
	int32_t displacement;

	memcpy(&displacement, return_address - sizeof(displacement), sizeof(displacement));
	return return_address + displacement;
}

static void *work(void *unused)
{
	for (; !stop; calls++) {
		long called = by_call(1), jumped = by_tail_call(1);

		CHECK((called == 20 || called == 30) && (jumped == 2 || jumped == 3));
	}
	return unused;
}

/* Puts a breakpoint on the call that returns to @return_address, or takes it away. */
static void toggle_breakpoint(const uint8_t *return_address)
{
	uint8_t *call = (uint8_t *)return_address - 5;
	size_t size = (size_t)getpagesize();
	void *page = call - (uintptr_t)call % size;

	CHECK_EQ(mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
	*call ^= 0xe8 ^ 0xcc;
	CHECK_EQ(mprotect(page, size, PROT_READ | PROT_EXEC), 0);
}

int main(void)
{
	long (*far)(long) = (long (*)(long))dlsym(RTLD_DEFAULT, "labs");
	const uint8_t *site;
	pthread_t thread;

	CHECK_EQ(by_call(1), 20);
	site = returns_to;
	CHECK(callee(site) == first);

	toggle_breakpoint(site);
	CHECK_EQ(latent_call_update(step, second), 0);
	toggle_breakpoint(site);
	CHECK(callee(site) == second);
	CHECK_EQ(by_tail_call(1), 3);

	CHECK_EQ(latent_call_update(step, far), 0);
	CHECK_EQ(by_call(-4) + by_tail_call(-5), 45);
	CHECK_EQ(latent_call_update(step, NULL), 0);
	CHECK_EQ(by_call(4) + by_tail_call(5), 0);
	CHECK_EQ(latent_call_update(step, first), 0);
	CHECK(callee(site) == first);

	CHECK_EQ(pthread_create(&thread, NULL, work, NULL), 0);
	for (int i = 0; i < 200 || calls < 1000; i++)
		CHECK_EQ(latent_call_update(step, i & 1 ? first : second), 0);
	stop = true;
	return pthread_join(thread, NULL);
}
