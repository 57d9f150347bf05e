#include "arch_prologue.h"

#include "arch_text.h"
#include "base/string.h"
#include "common/macros.h"

#define MOST_STEPS 12
#define PUSH 0x50
#define POP 0x58
#define ADD_TO_RSP 0xc4 /* in place of the ModRM byte of a sub */

enum effect {
	REPEATABLE, /* it may simply run again */
	PUSHES,
	LOWERS, /* the stack pointer */
	COPIES, /* one register to another */
	READS_BY_RIP,
	MOVABLE,
};

/* Instructions are told by their first four bytes, the first in the lowest place. */
static const struct prologue_form {
	uint32_t mask, bits;
	uint8_t length, effect;
} forms[] = {
	{ 0xffffffff, 0xfa1e0ff3, 4, REPEATABLE },   /* endbr64 */
	{ 0x000000f8, 0x00000050, 1, PUSHES },       /* push */
	{ 0x0000f8ff, 0x00005041, 2, PUSHES },       /* push, of %r8 or later */
	{ 0x00ffffff, 0x00ec8348, 4, LOWERS },       /* sub $byte, %rsp */
	{ 0x00c0fffa, 0x00c08948, 3, COPIES },       /* mov, of 64 bits */
	{ 0x00c0fffa, 0x00c08940, 3, COPIES },       /* mov, of 32 bits */
	{ 0x0000c0ff, 0x0000c089, 2, COPIES },       /* likewise */
	{ 0x00ffc7ff, 0x00244489, 4, REPEATABLE },   /* mov %e.., byte(%rsp) */
	{ 0x00c7fffb, 0x00458948, 4, REPEATABLE },   /* mov %r.., byte(%rbp) */
	{ 0x0000c7ff, 0x00004589, 3, REPEATABLE },   /* mov %e.., byte(%rbp) */
	{ 0x00c7fffb, 0x00058b48, 7, READS_BY_RIP }, /* mov */
	{ 0x00c7fffb, 0x00058d48, 7, READS_BY_RIP }, /* lea */
	{ 0xc7fffbff, 0x048b4864, 9, MOVABLE },      /* mov %fs:word */
	{ 0x00ffffff, 0x00ec8148, 7, MOVABLE },      /* sub $word, %rsp */
	{ 0xffc7fffb, 0x24448948, 5, MOVABLE },      /* mov %r.., byte(%rsp) */
};

static const struct prologue_form *form_of(const uint8_t *code)
{
	uint32_t start = (uint32_t) * (const x86_displacement *)code;

	for (const struct prologue_form *form = forms; form < forms + ARRAY_SIZE(forms); form++)
		if ((start & form->mask) == form->bits)
			return form;
	return NULL;
}

/* The register that a push saves or a copy fills: both name it in their last byte. */
static unsigned register_bit(const uint8_t *code, const struct prologue_form *form)
{
	bool has_rex = (code[0] & 0xf0) == 0x40;

	return 1U << ((code[form->length - 1] & 7) | (has_rex && code[0] & 1 ? 8 : 0));
}

uintptr_t arch_prologue_site(uintptr_t entry)
{
	const uint8_t *code = (const uint8_t *)entry;
	unsigned free = 1; /* %rax, and those that have been saved */

	for (int steps = 0; steps < MOST_STEPS; steps++) {
		const struct prologue_form *form = form_of(code);

		if (!form || (form->effect == COPIES && !(free & register_bit(code, form))))
			return 0;
		if (form->length >= ARCH_BRANCH_SIZE)
			return (uintptr_t)code;
		if (form->effect == PUSHES)
			free |= register_bit(code, form);
		code += form->length;
	}
	return 0;
}

/* Writes what takes back the instructions from @step up to @end, and returns its length. */
static size_t write_undoing(uint8_t *code, const uint8_t *step, const uint8_t *end)
{
	uint8_t undoing[MOST_STEPS * 4], *first = undoing + sizeof(undoing);

	for (const struct prologue_form *form; step < end && (form = form_of(step));
	     step += form->length) {
		if (form->effect != PUSHES && form->effect != LOWERS)
			continue;
		first -= form->length;
		bytes_copy(first, step, form->length);
		if (form->effect == PUSHES)
			first[form->length - 1] ^= PUSH ^ POP;
		else
			first[2] = ADD_TO_RSP;
	}
	bytes_copy(code, first, (size_t)(undoing + sizeof(undoing) - first));
	return (size_t)(undoing + sizeof(undoing) - first);
}

void arch_prologue_stub(uint8_t *code, uintptr_t address, struct site *site)
{
	const uint8_t *entry = (const uint8_t *)site->body;
	const uint8_t *moved = (const uint8_t *)site_address(site);
	const struct prologue_form *form = form_of(moved);
	size_t at = write_undoing(code, entry, moved),
	       size = (size_t)(moved - entry) + form->length;

	arch_site_stub(code + at, address + at, site);
	at += ARCH_STUB_SIZE;
	site_move_body(site, address + at);
	bytes_copy(code + at, entry, size);
	at += size;
	if (form->effect == READS_BY_RIP)
		((x86_displacement *)(code + at))[-1] += (int32_t)((uintptr_t)entry - site->body);
	arch_make_jump(code + at, (const void *)(address + at), entry + size);
}
