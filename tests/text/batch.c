/* The public batch API, with one thread. */
#include "fixture.h"
#include "sandbox.h"

static void check_refused(struct latent_text_batch *batch, const struct code *code, int error,
                          const void *culprit)
{
	uint64_t batches = stats().batches;

	CHECK_EQ(latent_text_commit(batch), error);
	CHECK(latent_text_culprit(batch) == culprit);
	CHECK(strcmp(latent_text_strerror(error), latent_text_strerror(1)) != 0);
	CHECK_EQ(stats().batches, batches);
	check_code(code);
	check_read_only(code);
	latent_text_clear(batch);
	queue_code(batch, code);
}

static void refusals_change_nothing(void)
{
	struct code *code = make_every_alignment(NOP_TO_JUMP, false);
	struct code *other = make_every_alignment(AWKWARD_KIND, true);
	struct latent_text_batch *batch = make_batch(code, 0);
	const struct site *last = &code->sites[code->count - 1], *spare = &other->sites[0];

	queue_site(batch, last, 0);
	check_refused(batch, code, -EEXIST, last->address);
	latent_text_queue_nop(batch, last->address + BRANCH_SIZE - 1, last->code[0], BRANCH_SIZE);
	check_refused(batch, code, SITE_ALIGN > 1 ? -EINVAL : -EEXIST,
	              last->address + BRANCH_SIZE - 1);
	queue_site(batch, spare, 1);
	check_refused(batch, code, -ESTALE, spare->address);
#ifdef SPLIT_NOP
	CHECK_EQ(latent_text_queue_nop(batch, spare->address, SPLIT_NOP, BRANCH_SIZE), -EILSEQ);
	check_refused(batch, code, -EILSEQ, spare->address);
	latent_text_queue(batch, spare->address, spare->code[0], SPLIT_NOP, BRANCH_SIZE);
	check_refused(batch, code, -EILSEQ, spare->address);
#endif
	latent_text_queue(batch, spare->address, spare->code[0], spare->code[1], BRANCH_SIZE - 1);
	check_refused(batch, code, -EILSEQ, spare->address);
	latent_text_queue_jump(batch, spare->address, spare->code[0], spare->address - (3L << 30));
	check_refused(batch, code, -ERANGE, spare->address);
	latent_text_queue_call(batch, spare->address, spare->code[0], spare->address + (3L << 30));
	check_refused(batch, code, -ERANGE, spare->address);
	latent_text_queue_nop(batch, spare->address, spare->code[0], 100);
	check_refused(batch, code, -EINVAL, spare->address);
	latent_text_queue(batch, spare->address, NULL, spare->code[1], BRANCH_SIZE);
	check_refused(batch, code, -EINVAL, spare->address);
	queue_site(batch, &other->sites[7], 0);
	check_refused(batch, code, -ENOTSUP, other->sites[7].address);

	/* If a site can, this one lies across the end of a page. */
	const struct site *torn = &other->sites[30];
	uintptr_t page = ((uintptr_t)torn->address + torn->length - 1) / PAGE * PAGE;

	CHECK_EQ(mprotect((void *)page, PAGE, PROT_NONE), 0);
	queue_site(batch, torn, 0);
	check_refused(batch, code, -EFAULT, torn->address);
	CHECK_EQ(munmap(other->pages, other->size), 0);
	queue_site(batch, spare, 0);
	check_refused(batch, code, -EFAULT, spare->address);
	flip(code, batch);
}

static void refusals_without_the_maps_ioctl(void)
{
	forbid(SYS_ioctl);
	refusals_change_nothing();
}

static void refusals_without_proc(void)
{
	forbid(SYS_openat);
	refusals_change_nothing();
}

static void many_sites_in_any_order_take_three_syncs(void)
{
	struct code *code = make_code(NOP_TO_CALL, 50000, SITE_ROOM + SITE_ALIGN, false);
	struct latent_text_batch *batch = make_batch(NULL, 0);

	for (size_t i = 0; i < code->count; i++)
		queue_site(batch, &code->sites[i * 7919 % code->count], 0);
	flip(code, batch);
	CHECK_EQ(stats().batches, 1);
	CHECK_EQ(stats().by_mprotect, 1);
	CHECK_EQ(stats().sites, 50000);
	CHECK_EQ(stats().syncs, SYNCS);
	check_read_only(code);

	forbid(SYS_mmap);
	forbid(SYS_mremap);
	flip(code, batch);
	latent_text_destroy(batch);
}

static void branches_are_encoded(void)
{
	struct code *code = make_code(NOP_TO_JUMP, 1, SITE_ROOM, false);
	struct latent_text_batch *batch = make_batch(NULL, 0);
	const struct site *site = code->sites;

	CHECK_EQ(latent_text_commit(batch), 0);
	latent_text_queue_jump(batch, site->address, site->address, code->pages);
	CHECK_EQ(latent_text_commit(batch), 0);
	CHECK_EQ(run_site(site), 1);
	CHECK_EQ(stats().syncs, 1);
	latent_text_clear(batch);
	latent_text_queue_call(batch, site->address, site->address,
	                       code->pages + code->size - SITE_ROOM);
	CHECK_EQ(latent_text_commit(batch), 0);
	CHECK_EQ(run_site(site), 2);
	latent_text_clear(batch);
	latent_text_queue_nop(batch, site->address, site->address, BRANCH_SIZE);
	CHECK_EQ(latent_text_commit(batch), 0);
	check_code(code);
}

static void quiescent_batches_take_any_bytes(void)
{
	struct code *code = make_code(MOVE_TO_MOVE, 1, SITE_ROOM, false);
	struct latent_text_batch *batch = make_batch(NULL, LATENT_TEXT_QUIESCENT);
	uint8_t *at = code->pages + PAGE - 52, bytes[104];

	memcpy(bytes, at, sizeof(bytes));
	write_function(bytes + 12, 42);
	write_function(bytes + 92, 43);
	CHECK_EQ(latent_text_queue(batch, at, at, bytes, sizeof(bytes)), 0);
	CHECK_EQ(latent_text_commit(batch), 0);
	CHECK_EQ(memcmp(at, bytes, sizeof(bytes)), 0);
	CHECK_EQ(((int (*)(void))(at + 12))(), 42);
	check_read_only(code);
}

static void writable_code_stays_writable(void)
{
	struct code *code = make_every_alignment(NOP_TO_JUMP, false);
	struct code *plain = make_every_alignment(NOP_TO_JUMP, false);
	struct latent_text_batch *batch = make_batch(code, 0);

	CHECK_EQ(mprotect(code->pages, code->size, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
	queue_code(batch, plain);
	flip(code, batch);
	for (size_t at = 0; at < code->size; at += PAGE)
		((volatile uint8_t *)code->pages)[at + 100] = 1;
	check_read_only(plain);
}

static void writable_code_stays_writable_without_proc(void)
{
	forbid(SYS_openat);
	writable_code_stays_writable();
}

static void arguments_are_checked(void)
{
	struct latent_text_batch *batch;
	struct latent_text_stats older = { .size = 16, .batches = 7, .sites = 7 };

	CHECK_EQ(latent_text_create(0x80, &batch), -EINVAL);
	CHECK_EQ(latent_text_set_protocol(2), -EINVAL);
	CHECK_EQ(latent_text_get_stats(&(struct latent_text_stats){ 0 }), -EINVAL);
	CHECK_EQ(latent_text_get_stats(&older), 0);
	CHECK(older.batches == 0 && older.sites == 7);
	latent_text_destroy(NULL);
}

int main(void)
{
	RUN(refusals_change_nothing);
	RUN(refusals_without_the_maps_ioctl);
	RUN(refusals_without_proc);
	RUN(many_sites_in_any_order_take_three_syncs);
	RUN(branches_are_encoded);
	RUN(quiescent_batches_take_any_bytes);
	RUN(writable_code_stays_writable);
	RUN(writable_code_stays_writable_without_proc);
	RUN(arguments_are_checked);
	return 0;
}
