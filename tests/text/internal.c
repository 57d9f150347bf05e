/* What the rest of the library uses and the public header does not show. */
#include <ucontext.h>

#include "fixture.h"
#include "sandbox.h"
#include "text/code.h"
#include "text/text.h"

#define PAINT 0xa5
#define LARGEST_PAGE 65536

static _Alignas(LARGEST_PAGE) uint8_t pool[3 * LARGEST_PAGE];

static void a_breakpoint_leaves_out_one_site(void)
{
	struct code *code = make_every_alignment(NOP_TO_JUMP, false);
	const struct site *stopped = &code->sites[5], *done = &code->sites[9];
	struct text_batch batch;

	CHECK_EQ(text_poke(stopped->address, stopped->code[0], BREAKPOINT, BREAKPOINT_SIZE, 0), 0);
	CHECK_EQ(text_poke(done->address, done->code[0], done->code[1], done->length, 0), 0);
	text_batch_init(&batch, 0);
	for (const struct site *site = code->sites; site < code->sites + code->count; site++)
		text_batch_queue(&batch, site->address, site->code[0], site->code[1], site->length);
	CHECK_EQ(text_batch_commit(&batch), -ESTALE);
	batch.flags = TEXT_PARTIAL;
	CHECK_EQ(text_batch_commit(&batch), 0);
	CHECK_EQ(batch.left_out, 1);
	for (size_t i = 0; i < code->count; i++) {
		CHECK_EQ(text_left_out(&batch.changes[i]), i == 5);
		if (i != 5)
			CHECK_EQ(run_site(&code->sites[i]), code->sites[i].result[1]);
	}
	CHECK_EQ(memcmp(stopped->address, BREAKPOINT, BREAKPOINT_SIZE), 0);
	CHECK_EQ(memcmp(stopped->address + BREAKPOINT_SIZE, stopped->code[0] + BREAKPOINT_SIZE,
	                stopped->length - BREAKPOINT_SIZE),
	         0);
	text_batch_free(&batch);
}

static struct code *small;

static void poke_small(void)
{
	const struct site *site = &small->sites[30];

	CHECK_EQ(text_poke(site->address, site->code[small->form], site->code[!small->form],
	                   site->length, TEXT_NOWAIT),
	         0);
	small->form = !small->form;
}

static void nowait_does_not_wait(void)
{
	const struct site *site = small->sites;

	text_lock();
	CHECK_EQ(text_poke(site->address, site->code[0], site->code[1], site->length, TEXT_NOWAIT),
	         -EBUSY);
	text_unlock();
	check_code(small);
}

static void map_function(void)
{
	static uint8_t function[SITE_ROOM];
	static int value;

	write_function(function, ++value);
	CHECK_EQ(code_map(pool + PAGE, function, sizeof(function)), 0);
	CHECK_EQ(((int (*)(void))(pool + PAGE))(), value);
}

static size_t stack_used_by(void (*function)(void))
{
	static _Alignas(16) uint8_t stack[16384];
	ucontext_t here, there;

	function(); /* binds libc's functions */
	memset(stack, PAINT, sizeof(stack));
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	there.uc_link = &here;
	makecontext(&there, function, 0);
	swapcontext(&here, &there);

	size_t untouched = 0;

	while (stack[untouched] == PAINT)
		untouched++;
	fprintf(stderr, "%zu bytes of stack\n", sizeof(stack) - untouched);
	return sizeof(stack) - untouched;
}

static void little_stack_is_needed(void)
{
#ifndef __OPTIMIZE__
	SKIP("the limits are for optimised builds");
#endif
	for (int hardening = 0; hardening < 3; hardening++) {
		if (hardening == 1)
			deny_write_execute();
		if (hardening == 2)
			forbid(SYS_memfd_create);
		CHECK(stack_used_by(map_function) < 300);
		CHECK(stack_used_by(poke_small) < 1280);
	}
}

static void *run_pool(void *stop)
{
	for (int last = 0; !*(atomic_bool *)stop;) {
		int value = ((int (*)(void))(pool + PAGE))();

		CHECK(value >= last);
		last = value;
		small->overlaps = (unsigned long)value;
	}
	return NULL;
}

static void code_map_is_atomic(void)
{
	pthread_t thread;

	pool[0] = pool[2 * PAGE] = 7;
	map_function();
	CHECK_EQ(pthread_create(&thread, NULL, run_pool, &small->stop), 0);
	while (small->overlaps < 500)
		map_function();
	small->stop = true;
	pthread_join(thread, NULL);
	CHECK(pool[0]++ == 7 && pool[2 * PAGE]++ == 7 && pool[2 * PAGE - 1] == 0);
	check_read_only(&(struct code){ .pages = pool + PAGE, .size = PAGE });
	CHECK_EQ(code_map(pool + 1, pool, 1), -EINVAL);
}

static void code_alloc_is_near(void)
{
#ifdef EMULATED
	SKIP("the emulator puts the stack and the heap right beside the code");
#endif
	int local;
	const void *places[] = { pool, (void *)printf, sbrk(0), &local, (void *)0x400000 };

	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		/* The stack may need more room than a short branch can cross. */
		if (places[i] == &local && ARCH_BRANCH_REACH < 1L << 30)
			continue;
		for (int round = 0; round < 20; round++) {
			uint8_t *pages = code_alloc(places[i], 1 << 20), *heap = sbrk(0);

			CHECK(pages && arch_in_reach(places[i], pages));
			CHECK(arch_in_reach(places[i], pages + (1 << 20)));
			CHECK(pages + (1 << 20) <= heap || pages >= heap + (1 << 30));
			CHECK((uintptr_t)&local - (uintptr_t)pages > 128 << 20);
			pages[0] = 1;
		}
	}
	CHECK(!code_alloc(pool, 3UL << 30));
}

static void threads_are_counted(void)
{
#ifdef EMULATED
	SKIP("the emulator has a thread of its own");
#endif
	CHECK(text_only_thread());
	start_runner(small, 0);
	CHECK(!text_only_thread());
	stop_runner(small);
	while (!text_only_thread())
		usleep(100);
}

static void threads_are_counted_without_proc(void)
{
	forbid(SYS_newfstatat);
	CHECK(text_only_thread());
	start_runner(small, 0);
	CHECK(!text_only_thread());
}

int main(void)
{
	small = make_every_alignment(CALL_TO_CALL, false);
	RUN(a_breakpoint_leaves_out_one_site);
	RUN(nowait_does_not_wait);
	RUN(little_stack_is_needed);
	RUN(code_map_is_atomic);
	RUN(code_alloc_is_near);
	RUN(threads_are_counted);
	RUN(threads_are_counted_without_proc);
	return 0;
}
