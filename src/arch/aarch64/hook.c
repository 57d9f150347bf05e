/* Which trampolines suit this machine, and where the calling convention puts things. */
#include <sys/auxv.h>

#include "arch_insn.h"
#include "arch_site.h"
#include "arch_text.h"
#include "base/memory.h"
#include "base/string.h"
#include "common/macros.h"
#include "hook/frame.h"

#define RESULT_ADDRESS_REGISTER 8

#define AT(type, member, offset) _Static_assert(offsetof(struct type, member) == (offset), #member)
AT(latent_frame, return_address, FRAME_RETURN);
AT(latent_frame, guard, FRAME_GUARD);
AT(latent_frame, diverted, FRAME_STATE);
AT(latent_frame, saved_errno, FRAME_ERRNO);
AT(latent_frame, site, FRAME_SITE);
AT(latent_frame, mark, FRAME_MARK);
AT(latent_frame, errno_place, FRAME_ERRNO_PLACE);
AT(latent_frame, registers, FRAME_REGISTERS);
AT(latent_frame, fpsr, FRAME_CONTROL);
AT(latent_frame, replacement, FRAME_REPLACEMENT);
AT(latent_frame, thunk, FRAME_THUNK);
AT(latent_frame, stack_arguments, FRAME_SIZE);

site_routine hook_entry_fast, hook_entry_neon, hook_entry_sve, hook_entry_neon_full,
	hook_entry_sve_full;
site_routine hook_exit_neon, hook_exit_sve, hook_exit_neon_full, hook_exit_sve_full;

/* For hook_trampoline.S. It is filled before the release in set_ops() leads any thread there. */
struct hook_machine {
	uintptr_t self, cleanups, error; /* from the thread pointer */
	site_routine *exit, *full_exit;
	site_routine *entries[FORM_FULL + 1];
} hook_machine;

AT(hook_machine, self, MACHINE_SELF);
AT(hook_machine, error, MACHINE_ERRNO);
AT(hook_machine, exit, MACHINE_EXIT);
AT(hook_machine, full_exit, MACHINE_FULL_EXIT);
AT(hook_machine, entries, MACHINE_ENTRIES);

int arch_hook_start(void)
{
	uintptr_t thread_pointer = (uintptr_t)__builtin_thread_pointer();
	bool sve = getauxval(AT_HWCAP) & HWCAP_SVE;

	hook_machine.self = (uintptr_t)&latent_grace_self - thread_pointer;
	hook_machine.cleanups = (uintptr_t)grace_cleanups() - thread_pointer;
	hook_machine.error = (uintptr_t)&errno - thread_pointer;
	hook_machine.exit = sve ? hook_exit_sve : hook_exit_neon;
	hook_machine.full_exit = sve ? hook_exit_sve_full : hook_exit_neon_full;
	hook_machine.entries[FORM_FAST] = hook_entry_fast;
	hook_machine.entries[FORM_SAFE] = sve ? hook_entry_sve : hook_entry_neon;
	hook_machine.entries[FORM_FULL] = sve ? hook_entry_sve_full : hook_entry_neon_full;

	a64_originals_prepare();
	return 0;
}

void arch_hook_code(uint8_t *bytes, const struct site_shortcut *shortcut)
{
	(void)bytes, (void)shortcut;
	__builtin_trap();
}

site_routine *arch_hook_entry(unsigned form)
{
	return hook_machine.entries[form];
}

#define USED_X1 1U
#define USED_V(index) (2U << (index))

static void *vector(struct latent_frame *frame, unsigned index)
{
	return (uint8_t *)frame - (index + 1UL) * frame->vector_size * ARCH_HOOK_VECTOR_UNIT;
}

void *arch_hook_slot(struct latent_frame *frame, enum latent_slot kind, unsigned index)
{
	bool returned = frame->flags & LATENT_FRAME_EXIT;

	switch (kind) {
	case LATENT_SLOT_ARG:
		return index < ARCH_HOOK_ARGS ? &frame->registers[index]
		                              : &frame->stack_arguments[index - ARCH_HOOK_ARGS];
	case LATENT_SLOT_FLOAT_ARG:
		return index < ARCH_HOOK_VECTORS ? vector(frame, index) : NULL;
	case LATENT_SLOT_RESULT:
		if (index >= ARRAY_SIZE(frame->results))
			return NULL;
		frame->results_used |= index ? USED_X1 : 0;
		return returned ? &frame->registers[index] : &frame->results[index];
	case LATENT_SLOT_FLOAT_RESULT:
		if (index >= ARRAY_SIZE(frame->float_results))
			return NULL;
		frame->results_used |= USED_V(index);
		return returned ? vector(frame, index) : frame->float_results[index];
	case LATENT_SLOT_RESULT_ADDRESS:
		return index ? NULL : &frame->registers[RESULT_ADDRESS_REGISTER];
	}
	return NULL;
}

/* Registers that no callback asked for keep their values, which some conventions count on. */
void arch_hook_load_results(struct latent_frame *frame)
{
	frame->registers[0] = frame->results[0];
	if (frame->results_used & USED_X1)
		frame->registers[1] = frame->results[1];
	for (unsigned i = 0; i < ARRAY_SIZE(frame->float_results); i++)
		if (frame->results_used & USED_V(i))
			bytes_copy(vector(frame, i), frame->float_results[i],
			           sizeof(frame->float_results[i]));
}

uintptr_t arch_hook_stack(const struct latent_frame *frame)
{
	return (uintptr_t)frame->stack_arguments;
}

uintptr_t arch_hook_site_stack(const struct latent_frame *frame)
{
	return arch_hook_stack(frame);
}

/* Steps back over @insn, if that comes before @code. The page before need not be mapped. */
static uintptr_t before(uintptr_t code, uint32_t insn)
{
	uintptr_t at = code - sizeof(insn);

	if (code % SMALLEST_PAGE == 0 && memory_compare(at, 0) == -EFAULT)
		return code;
	return a64_read((const void *)at) == insn ? at : code;
}

uintptr_t arch_hook_function(uintptr_t site)
{
	return before(before(site, A64_KEEP_LINK), A64_BTI_C);
}

/* In a plain build the site may be the last of several NOPs. */
bool arch_hook_leads_to(uintptr_t function, uintptr_t site)
{
	uintptr_t at = before(site, A64_KEEP_LINK);

	while (at > function && before(at, A64_NOP) != at)
		at -= sizeof(uint32_t);
	return at == function || before(at, A64_BTI_C) == function;
}

#define XPACLRI 0xd50320ffU
#define IS_COPY_OF_LINK(insn) (((insn) & ~31U) == 0xaa1e03e0U) /* mov xN, x30 */

/* Compilers strip the address's signature, or copy the link register, to read it. */
bool arch_hook_reads_return_address(const uint8_t *text, size_t size, size_t start, size_t end)
{
	for (size_t at = start; at + 4 <= min(end, size); at += 4)
		if (a64_read(text + at) == XPACLRI ||
		    (IS_COPY_OF_LINK(a64_read(text + at)) && a64_read(text + at) != A64_KEEP_LINK))
			return true;
	return false;
}

uintptr_t arch_hook_jump_target(uintptr_t code, size_t room)
{
	uintptr_t target;

	return room >= sizeof(uint32_t) &&
	                       a64_decode(a64_read((const void *)code), code, &target) == A64_JUMPS
	               ? target
	               : 0;
}

#define LONGEST_JUMP 64 /* under -fno-plt, an epilogue may lie between the load and the branch */
#define REGISTER(insn, at) ((insn) >> (at)&31)
#define IS_LOAD(insn) ((insn) >> 22 == 0x3e5) /* ldr x, [x, #offset] */
#define LOAD_OFFSET(insn) (((insn) >> 10 & 0xfffUL) * sizeof(uintptr_t))
#define IS_INDIRECT(insn) ((insn) >> 25 == 0x6b) /* br, blr, ret */
#define IS_BR(insn) (((insn)&0xfffffc1f) == 0xd61f0000)

/* adrp, a load from that page, and then a br before any other branch. */
uintptr_t arch_hook_jump_slot(uintptr_t code, size_t room)
{
	const uint32_t *insn = (const uint32_t *)code;
	const uint32_t *end = insn + min(room, (size_t)LONGEST_JUMP) / sizeof(*insn), *adrp;
	uintptr_t page, slot = 0, unused;

	if (insn < end && *insn == A64_BTI_C)
		insn++;
	if (insn == end || a64_decode(*insn, (uintptr_t)insn, &page) != A64_PAGE)
		return 0;
	for (adrp = insn; ++insn < end && !IS_INDIRECT(*insn);) {
		enum a64_reference reference = a64_decode(*insn, 0, &unused);

		if (reference == A64_JUMPS || reference == A64_CALLS)
			return 0;
		if (!slot && IS_LOAD(*insn) && REGISTER(*insn, 5) == REGISTER(*adrp, 0))
			slot = page + LOAD_OFFSET(*insn);
	}
	return insn < end && IS_BR(*insn) ? slot : 0;
}
