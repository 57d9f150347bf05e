/* src/arch/aarch64/arch_site.h shows the layout that this makes. */
#include "cli/toolchain/target.h"

#include <elf.h>
#include <string.h>

#define NOP 0xd503201fU
#define BTI_C 0xd503245fU
#define KEEP_LINK 0xaa1e03f1U /* mov x17, x30 */
#define LITERAL_SIZE 8
#define NEARBY 8 /* lines between the parts of a function's head */

/* <elf.h> has these only since glibc 2.32, and the guarded control stack since 2.41. */
#define PROPERTY_FEATURES 0xc0000000
#define FEATURE_BTI (1U << 0)
#define FEATURE_PAC (1U << 1)
#define FEATURE_GCS (1U << 2)

/* The line of the function's .type directive. */
static size_t find_declaration(const struct listing *listing, const struct room *room)
{
	size_t line = room->first;

	while (!listing_starts(listing, line, "\t.type\t"))
		line--;
	return line;
}

/* The literal would spoil an alignment that the source asks for. gcc's own is a .p2align. */
static bool needs_alignment(const struct listing *listing, size_t declaration)
{
	for (size_t back = 1; back <= NEARBY; back++)
		if (listing_starts(listing, declaration - back, "\t.align\t"))
			return !listing_starts(listing, declaration - back, "\t.align\t2\n") &&
			       !listing_starts(listing, declaration - back, "\t.align\t3\n");
	return false;
}

static void rewrite_room(struct listing *listing, const struct room *room)
{
	size_t declaration = find_declaration(listing, room);
	size_t body = listing_find_body(listing, room);

	listing_drop(listing, room->first, room->nops + 2);
	if (room->nop_count > 2) {
		body = room->nops; /* the rest is the program's, and follows the site */
	} else if (listing_starts(listing, room->first - 1, "\thint\t34")) {
		listing_drop(listing, room->first - 1, room->first);
		listing_add(listing, body, "\thint\t34\n");
	}
	if (!needs_alignment(listing, declaration)) {
		listing_add(listing, declaration, "\t.balign 8\n\tnop\n\tnop\n");
		listing_add(listing, body, "\tmov\tx17, x30\n");
	}
	listing_add_site(listing, body, room, "\tnop\n");
}

static void rewrite(struct listing *listing, bool marked)
{
	struct room room = { 0 };

	(void)marked;
	while (listing_next_room(listing, &room))
		if (room.in_function && room.nop_count >= 2)
			rewrite_room(listing, &room);
}

static bool holds(const struct linked_room *room, size_t at, uint32_t insn)
{
	return at + sizeof insn <= room->size && !memcmp(room->code + at, &insn, sizeof insn);
}

static int finish_site(const struct linked_room *room)
{
	const uint32_t keep_link = KEEP_LINK;
	size_t at = room->before + (holds(room, room->before, BTI_C) ? 4 : 0);

	/* With no symbols, gcc's function seems to start where its unwind information does. */
	if (!holds(room, at, NOP))
		return room->before && holds(room, room->before - 4, NOP) ? (int)room->before - 4
		                                                          : -1;
	if (room->before != LITERAL_SIZE || room->address % LITERAL_SIZE || !holds(room, 0, NOP) ||
	    !holds(room, 4, NOP) || !holds(room, at + 4, NOP))
		return (int)at;
	memcpy(room->code + at, &keep_link, sizeof keep_link);
	return (int)at + 4;
}

static const char *const clang_flags[] = { "-fpatchable-function-entry=4,2", "-falign-functions=8",
	                                   0 };

const struct target target_aarch64 = {
	.name = "aarch64",
	.build_folder = "arm64",
	.machine = EM_AARCH64,
	.page_size = 65536,
	.stub_rule = "\t.cfi_register x30, x17\n",
	.site_flag = "-fpatchable-function-entry=2",
	.prefix_flags = clang_flags,
	.rewrite = rewrite,
	.finish_site = finish_site,
	.constructor = "\thint 34\n"
		       "\tadrp x16, :got:latent_module_init\n"
		       "\tldr x16, [x16, :got_lo12:latent_module_init]\n"
		       "\tcbz x16, 1f\n"
		       "\tbr x16\n"
		       "1:\tret\n",
	.property_type = PROPERTY_FEATURES,
	.property_value = FEATURE_BTI | FEATURE_PAC | FEATURE_GCS,
};
