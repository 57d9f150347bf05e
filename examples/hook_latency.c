/*
 * A histogram of how long a function takes, from an entry and an exit callback.
 *
 *	latent cc gcc -O2 examples/hook_latency.c -o hook_latency && ./hook_latency
 */
#include <latent/hook.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define BUCKETS 64
#define DEPTH 64

/* The calls that this thread is in, innermost last. */
static _Thread_local struct {
	uintptr_t stack;
	uint64_t start;
} open_calls[DEPTH];
static _Thread_local int depth;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/*
 * A call that was left by a throw or a longjmp has no exit.
 * It shows by lying deeper in the stack.
 */
static void drop_abandoned(uintptr_t stack)
{
	while (depth && open_calls[depth - 1].stack < stack)
		depth--;
}

static void on_entry(struct latent_frame *frame, void *histogram)
{
	(void)histogram;
	drop_abandoned(latent_frame_stack(frame) + 1);
	if (depth < DEPTH) {
		open_calls[depth].stack = latent_frame_stack(frame);
		open_calls[depth++].start = now();
	}
}

static void on_return(struct latent_frame *frame, void *histogram)
{
	atomic_long *buckets = histogram;

	drop_abandoned(latent_frame_stack(frame));
	if (depth && open_calls[depth - 1].stack == latent_frame_stack(frame))
		buckets[63 - __builtin_clzll((now() - open_calls[--depth].start) | 1)]++;
}

__attribute__((noinline)) void handle_request(int size)
{
	for (volatile int i = 0; i < size; i++)
		;
}

int main(void)
{
	static atomic_long buckets[BUCKETS];
	struct latent_hook_opts opts = {
		.size = sizeof(opts),
		.pattern = "handle_*",
		.on_entry = on_entry,
		.on_exit = on_return,
		.data = buckets,
	};
	struct latent_hook *hook;
	int error = latent_hook_attach(&opts, &hook);

	if (error) {
		fprintf(stderr, "cannot attach: %s\n", strerror(-error));
		return 1;
	}
	for (int i = 0; i < 1000; i++)
		handle_request(i % 100 ? 1000 : 100000);
	latent_hook_detach(hook);

	for (int i = 0; i < BUCKETS; i++)
		if (buckets[i])
			printf("%10llu ns and up %6ld\n", 1ULL << i, (long)buckets[i]);
	return 0;
}
