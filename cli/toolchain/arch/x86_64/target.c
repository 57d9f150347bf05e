#include "cli/toolchain/target.h"

#include <elf.h>
#include <string.h>

#define SITE_SIZE 5

static const uint8_t site_nop[SITE_SIZE] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };

static bool is_mark(const struct listing *listing, size_t line)
{
	return listing_starts(listing, line, "1:\tcall\t__fentry__") ||
	       listing_starts(listing, line, "1:\tcall\t*__fentry__@") ||
	       listing_starts(listing, line, "1:\tcall\t[QWORD PTR __fentry__@");
}

/*
 * In a GNU nested function, gcc saves the static chain around the room and the mark. The site goes
 * before that push, where the return address is still on top of the stack.
 */
static void rewrite_room(struct listing *listing, const struct room *room, bool marked,
                         const char *nop)
{
	bool chain = listing_starts(listing, room->first - 1, "\tpushq\t%r10");
	size_t after = room->nops + room->nop_count;
	size_t line = chain ? room->first - 1 : room->first;

	listing_drop(listing, room->first, room->nops + SITE_SIZE);
	if (marked && !is_mark(listing, after))
		return;
	listing_add_site(listing, line, room, nop);
	if (marked && chain && listing_starts(listing, after + 1, "\tpopq\t%r10")) {
		listing_drop(listing, line, line + 1);
		listing_drop(listing, after + 1, after + 2);
	}
}

/* As mere bytes it would get no source line, and a debugger would step over the whole function. */
static const char *nop_for(const struct listing *listing)
{
	/* That is still better than the prefixes that it would get to align a later branch. */
	if (listing->padded)
		return "\t.byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n";
	/* gcc names the file, and then the syntax. */
	if (listing_starts(listing, 1, "\t.intel_syntax"))
		return "\t{disp8} nop DWORD PTR [rax + rax * 1 + 0]\n";
	return "\t{disp8} nopl 0(%rax, %rax, 1)\n";
}

static void rewrite(struct listing *listing, bool marked)
{
	const char *nop = nop_for(listing);
	struct room room = { 0 };

	while (listing_next_room(listing, &room))
		if (room.in_function && room.nop_count >= SITE_SIZE)
			rewrite_room(listing, &room, marked, nop);
	for (size_t line = 0; marked && line < listing->lines.count; line++)
		if (is_mark(listing, line))
			listing_drop(listing, line, line + 1);
}

/* Room that starts before its function is no site: the entry may lie in its middle. */
static int finish_site(const struct linked_room *room)
{
	if ((room->before ?: room->size) < SITE_SIZE)
		return -1;
	/* clang's NOP differs from ours in its displacement alone. */
	if (memcmp(room->code, site_nop, SITE_SIZE - 1) != 0 &&
	    memcmp(room->code, "\x90\x90\x90\x90\x90", SITE_SIZE) != 0)
		return -1;
	memcpy(room->code, site_nop, SITE_SIZE);
	return 0;
}

/* Assemblers and latent's own headers give this NOP a displacement of 0. */
static int find_clang_room(const uint8_t *code, size_t size)
{
	size_t at = size >= 4 && !memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 4 : 0; /* endbr64 */

	if (size < at + SITE_SIZE || memcmp(code + at, "\x0f\x1f\x44\x00\x08", SITE_SIZE) != 0)
		return -1;
	return (int)at;
}

static const char *const mark_flags[] = { "-fprofile", "-mfentry", "-mfentry-name=__fentry__", 0 };

const struct target target_x86_64 = {
	.name = "x86_64",
	.build_folder = "x86_64",
	.machine = EM_X86_64,
	.page_size = 4096,
	.stub_size = 16,
	.stub_rule = "", /* the one that holds at a function's entry */
	.site_flag = "-fpatchable-function-entry=5",
	.mark_flags = mark_flags,
	.padding_flags = "-m*branch*-boundar*",
	.rewrite = rewrite,
	.finish_site = finish_site,
	.find_clang_room = find_clang_room,
	.branches = &branch_target_x86_64,
	.constructor = "\tendbr64\n"
		       "\tmovq latent_module_init@GOTPCREL(%rip), %rax\n"
		       "\ttestq %rax, %rax\n"
		       "\tjz 1f\n"
		       "\tjmp *latent_module_init@GOTPCREL(%rip)\n"
		       "1:\tret\n",
	.property_type = GNU_PROPERTY_X86_FEATURE_1_AND,
	.property_value = GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK,
};
