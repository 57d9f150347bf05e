#include "cli/toolchain/target.h"

#include <elf.h>
#include <string.h>

#include "abi/hook_code.h"
#include "cli/base/message.h"
#include "cli/toolchain/entries.h"

#define SITE_SIZE 5
#define STACK_LIMIT "fs:112" /* where a split stack keeps it */

static const uint8_t site_nop[SITE_SIZE] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };

static bool is_instruction(const struct listing *listing, size_t line, const char *mnemonic)
{
	const char *text = listing_instruction(listing, line);

	return text && !strncmp(text, mnemonic, strlen(mnemonic));
}

/* The name alone tells: each version of gcc, and each kind of code, spells the call in its own way.
 */
static bool is_mark(const struct listing *listing, size_t line)
{
	return listing_holds(listing, line, MARK_SYMBOL) && listing_instruction(listing, line);
}

/* The line of the mark in the function that @room belongs to, or 0. */
static size_t find_mark(const struct listing *listing, const struct room *room)
{
	for (size_t line = room->nops;
	     line < listing->lines.count && !listing_starts(listing, line, "\t.size\t"); line++)
		if (is_mark(listing, line))
			return line;
	return 0;
}

/* In a GNU nested function, gcc saves the static chain around the mark. */
static bool is_chain(const struct listing *listing, size_t line, const char *mnemonic)
{
	return is_instruction(listing, line, mnemonic) && listing_holds(listing, line, "r10");
}

/* The site goes where unwind information has begun and the return address is on top of the stack.
 */
static size_t find_site(const struct listing *listing, const struct room *room)
{
	size_t line = listing_find_body(listing, room);

	if (is_chain(listing, room->first - 1, "push"))
		return room->first - 1;
	if (room->nop_count > SITE_SIZE)
		return room->first; /* the rest is the program's, and follows the site */
	if (is_instruction(listing, listing_next_instruction(listing, line), "endbr64"))
		return listing_next_instruction(listing, line) + 1;
	return line;
}

/* The first instruction from @line on that stays, if it begins the test of a split stack; or 0. */
static size_t find_stack_test(const struct listing *listing, size_t line)
{
	size_t first = listing_next_instruction(listing, line);

	if (is_mark(listing, first))
		first = listing_next_instruction(listing, first + 1);
	line = is_instruction(listing, first, "lea") ? first + 1 : first;
	return is_instruction(listing, line, "cmp") && listing_holds(listing, line, STACK_LIMIT)
	               ? first
	               : 0;
}

static void rewrite_room(struct listing *listing, const struct room *room, bool marked,
                         const char *nop)
{
	size_t mark = marked ? find_mark(listing, room) : 0;
	size_t site = find_site(listing, room), stack_test = find_stack_test(listing, site);

	listing_drop(listing, room->first, room->nops + SITE_SIZE);
	if (marked && !mark)
		return;
	/* Linkers rewrite that test, and look for it at the entry. settle_site() swaps the two. */
	listing_add_site(listing, site, room, stack_test ? "" : nop);
	if (stack_test)
		listing_add(listing, stack_test + 1, nop);
	if (mark && is_chain(listing, site, "push") && is_chain(listing, mark + 1, "pop")) {
		listing_drop(listing, site, site + 1);
		listing_drop(listing, mark + 1, mark + 2);
	}
}

static void drop_marks(struct listing *listing)
{
	for (size_t line = 0; line < listing->lines.count; line++) {
		const struct line *at = &listing->lines.items[line];

		if (!is_mark(listing, line))
			continue;
		if (!is_instruction(listing, line, "call"))
			die("cannot remove this mark from gcc's output: %.*s"
			    "Add -mno-fentry, which turns marks off.",
			    (int)at->length, at->text);
		listing_drop(listing, line, line + 1);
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

/* Under LTO, gcc marks only what was also compiled with marks, whatever the link asks for. */
static bool was_compiled_unmarked(const struct listing *listing)
{
	if (!listing_holds(listing, 0, "\"<artificial>\""))
		return false;
	for (size_t line = 0; line < listing->lines.count; line++)
		if (is_mark(listing, line))
			return false;
	return true;
}

static void rewrite(struct listing *listing, bool marked)
{
	const char *nop = nop_for(listing);
	struct room room = { 0 };

	marked = marked && !was_compiled_unmarked(listing);
	while (listing_next_room(listing, &room))
		if (room.in_function && room.nop_count >= SITE_SIZE)
			rewrite_room(listing, &room, marked, nop);
	drop_marks(listing);
}

/*
 * Moves the NOP in front of the first instruction of a split stack's test. That is a `lea` of eight
 * bytes, or a `cmp` of nine or what the linker has made of it. Neither depends on its address.
 */
static void settle_site(uint8_t *code, size_t size)
{
	if (size < SITE_SIZE || !memcmp(code, site_nop, SITE_SIZE))
		return;
	for (size_t first = 9; first >= 8; first--) {
		if (size >= first + SITE_SIZE && !memcmp(code + first, site_nop, SITE_SIZE)) {
			memmove(code + SITE_SIZE, code, first);
			memcpy(code, site_nop, SITE_SIZE);
			return;
		}
	}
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

static const char *const mark_flags[] = { "-fprofile", "-mfentry", ("-mfentry-name=" MARK_SYMBOL),
	                                  0 };

_Static_assert(HOOK_CODE_SIZE == 0x200 && HOOK_CODE_FRAME == 0x148, "the rule has them");

/* The CFA that abi/hook_code.h describes. libdw would crash on a DW_OP_deref_size in it. */
static const char hook_rule[] =
	"\t.cfi_escape 0x0f, 25"
	", 0x80, 0, 0x0a, 0xff, 0x01, 0x1a, 0x30, 0x2e"             /* %rip % 0x200 != 0 */
	", 0x80, 0, 0x06, 0x08, 0xff, 0x1a, 0x08, 0xe9, 0x2e, 0x1a" /* and the opcode is no jmp */
	", 0x0a, 0x48, 0x01, 0x1e"                                  /* times 0x148 */
	", 0x77, 8, 0x22\n";                                        /* plus %rsp + 8 */

const struct target target_x86_64 = {
	.name = "x86_64",
	.build_folder = "x86_64",
	.machine = EM_X86_64,
	.page_size = 4096,
	.stub_size = 16,
	.stub_rule = "", /* the one that holds at a function's entry */
	.hook_rule = hook_rule,
	.site_flag = "-fpatchable-function-entry=5",
	.mark_flags = mark_flags,
	.padding_flags = "-m*branch*-boundar*",
	.rewrite = rewrite,
	.settle_site = settle_site,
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
