/* Inline sections. The guarded kind is tested with hooks. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "check.h"
#include "grace/grace.h"
#include "grace/stack.h"
#include "grace/thread.h"

static int object, unrelated;
static _Atomic int inside, released, freed;

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	inside = released = 0;
	CHECK(!pthread_create(&thread, NULL, function, argument));
	while (!inside)
		usleep(100);
	return thread;
}

static void await_release(void)
{
	for (inside = 1; !released;)
		usleep(100);
}

static void finish(pthread_t thread)
{
	released = 1;
	pthread_join(thread, NULL);
}

/* Holds the object under @depth sections on something else. */
static void *hold(void *depth)
{
	LATENT_GRACE_SECTION(depth ? &unrelated : &object);

	if (depth)
		return hold((void *)((uintptr_t)depth - 1));
	await_release();
	usleep(10000);
	inside = 0;
	return NULL;
}

static void note_freed(struct grace_node *node)
{
	CHECK(node->object == &object);
	freed++;
}

static void waits_and_defers(uintptr_t depth)
{
	pthread_t thread = start(hold, (void *)depth);
	struct grace_list list = { 0 };
	struct grace_node node;
	int status;

	freed = 0;
	grace_retire(&list, &node, &object);
	grace_collect(&list, note_freed);
	CHECK_EQ(freed, 0);
	CHECK_EQ(grace_wait(&list), 0);
	if (!fork())
		_exit(grace_wait(&object));
	CHECK(wait(&status) > 0 && status == 0);

	released = 1;
	CHECK_EQ(grace_wait(&object), 0);
	CHECK_EQ(inside, 0);
	grace_collect(&list, note_freed);
	CHECK_EQ(freed, 1);
	finish(thread);
}

static __thread jmp_buf back;

/* Far down the stack, so that its canary is not overwritten by chance. */
KEEP void jump_out(int levels)
{
	volatile char room[8192];

	room[0] = 0;
	if (levels) {
		jump_out(levels - 1 + room[0]);
		BARRIER();
		return;
	}
	LATENT_GRACE_SECTION(&object);
	if (!room[0])
		longjmp(back, 1);
}

static void *jump_and_sleep(void *unused)
{
	if (!setjmp(back))
		jump_out(3);
	await_release();
	return unused;
}

static void *end_inside(void *unused)
{
	LATENT_GRACE_SECTION(&object);

	inside = 1;
	pthread_exit(unused);
}

static size_t records(void)
{
	size_t total = 0;

	for (const struct grace_block *block = grace_blocks; block; block = block->next)
		total += block->count;
	return total;
}

/* An emulator's /proc shows its own. */
static bool stack_pointers_show(void)
{
	return (uintptr_t)__builtin_frame_address(0) - stack_pointer_of(gettid()) < 4096;
}

static void abandoned_sections(void)
{
	pthread_t thread = start(jump_and_sleep, NULL);

	if (stack_pointers_show())
		CHECK_EQ(grace_wait(&object), 0);
	else
		fputs("skipped a jump out of a section: /proc shows no stack pointers\n", stderr);
	finish(thread);

	for (int i = 0; i < 2000; i++)
		CHECK(!pthread_create(&thread, NULL, end_inside, NULL) &&
		      !pthread_join(thread, NULL));
	CHECK_EQ(grace_wait(&object), 0);
	CHECK(records() < 500);

	for (volatile int i = 0; i < 1000; i++)
		if (!setjmp(back))
			jump_out(i % 5);
	CHECK(!grace_self()->more);
}

static void own_section(void)
{
	struct grace_list list = { 0 };
	struct grace_node node;

	freed = 0;
	{
		LATENT_GRACE_SECTION(&object);

		CHECK_EQ(grace_wait(&object), 0);
		grace_retire(&list, &node, &object);
		grace_collect(&list, note_freed);
		CHECK_EQ(freed, 0);
	}
	grace_collect(&list, note_freed);
	CHECK_EQ(freed, 1);
}

/* As when a guarded call is an argument of another: either may lie higher in the frame. */
static void sections_in_one_frame(void)
{
	struct latent_grace_section sections[2];

	for (int outer = 0; outer < 2; outer++) {
		latent_grace_enter(&sections[outer], &object);
		latent_grace_enter(&sections[!outer], &object);
		latent_grace_leave(&sections[!outer]);
		CHECK_EQ(sections[outer].mark->object, (uintptr_t)&object);
		latent_grace_leave(&sections[outer]);
	}
}

int main(void)
{
	grace_prepare();
	waits_and_defers(0);
	waits_and_defers(1);
	waits_and_defers(100);
	own_section();
	sections_in_one_frame();
	abandoned_sections();
	return 0;
}
