/* Which trampolines suit this machine, and where the calling convention puts things. */
#include <cpuid.h>

#include "abi/hook_code.h"
#include "base/memory.h"
#include "base/string.h"
#include "common/arch/x86_64/return_slot.h"
#include "common/macros.h"
#include "hook/frame.h"

#define XSTATE_AVX 0x6U
#define XSTATE_AVX512 0xe6U
/* x87, SSE, AVX, AVX-512 and APX. Not the protection keys, nor AMX's 8 KB of tiles. */
#define XSTATE_REGISTERS 0x800e7U
#define XSTATE_LEAF 0xd
#define XSAVE_HEADER_END 576
#define ENDBR64 0xfa1e0ff3U

#define AT(member, offset) \
	_Static_assert(offsetof(struct latent_frame, member) == (offset), #member)
AT(diverted, FRAME_STATE);
AT(saved_errno, FRAME_ERRNO);
AT(site, FRAME_SITE);
AT(registers, FRAME_REGISTERS);
AT(vectors, FRAME_VECTORS);
AT(replacement, FRAME_SIZE + HOOK_REPLACEMENT);
AT(routine, FRAME_SIZE + HOOK_ROUTINE);
AT(thunk, FRAME_SIZE + HOOK_THUNK);
AT(return_address, FRAME_SIZE);
_Static_assert(FRAME_SIZE == HOOK_CODE_FRAME, "the modules' unwind information says so");

typedef int32_t unaligned_int __attribute__((aligned(1), may_alias));

struct pattern {
	uint8_t code[HOOK_CODE_SIZE];
	struct hook_blank {
		uint16_t kind, end;
	} blanks[];
};

extern const struct pattern hook_code_fast, hook_code_sse, hook_code_avx, hook_code_avx512;

site_routine hook_entry_fast, hook_entry_sse, hook_entry_avx, hook_entry_avx512, hook_entry_full;
site_routine hook_exit_sse, hook_exit_avx, hook_exit_avx512;

/* For hook_trampoline.S. */
site_routine *hook_exit_safe = hook_exit_sse;
uintptr_t hook_errno_offset, hook_cleanups_offset; /* from the thread pointer */
uint32_t hook_xsave_mask;                          /* 0: use fxsave */
uintptr_t hook_xsave_size = XSAVE_HEADER_END;

static site_routine *entries[] = {
	[FORM_FAST] = hook_entry_fast,
	[FORM_SAFE] = hook_entry_sse,
	[FORM_FULL] = hook_entry_full,
};

static const struct pattern *patterns[] = {
	[FORM_FAST] = &hook_code_fast,
	[FORM_SAFE] = &hook_code_sse,
};

static uintptr_t thread_offset;

static uint32_t enabled_state(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & bit_OSXSAVE))
		return 0;
	__asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
	return eax;
}

int arch_hook_start(void)
{
	uintptr_t thread_pointer;

	__asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
	thread_offset = (uintptr_t)&latent_grace_self - thread_pointer;
	hook_errno_offset = (uintptr_t)&errno - thread_pointer;
	hook_cleanups_offset = (uintptr_t)grace_cleanups() - thread_pointer;

	hook_xsave_mask = enabled_state() & XSTATE_REGISTERS;
	for (unsigned int part = 2; hook_xsave_mask >> part; part++) {
		unsigned int size, offset, ecx, edx;

		if (!(hook_xsave_mask >> part & 1))
			continue;
		__cpuid_count(XSTATE_LEAF, part, size, offset, ecx, edx);
		hook_xsave_size = max(hook_xsave_size, (uintptr_t)offset + size);
	}

	if ((hook_xsave_mask & XSTATE_AVX512) == XSTATE_AVX512) {
		entries[FORM_SAFE] = hook_entry_avx512;
		patterns[FORM_SAFE] = &hook_code_avx512;
		hook_exit_safe = hook_exit_avx512;
	} else if ((hook_xsave_mask & XSTATE_AVX) == XSTATE_AVX) {
		entries[FORM_SAFE] = hook_entry_avx;
		patterns[FORM_SAFE] = &hook_code_avx;
		hook_exit_safe = hook_exit_avx;
	}
	return 0;
}

site_routine *arch_hook_entry(unsigned form)
{
	return entries[form];
}

static uintptr_t value_of(const struct hook_blank *blank, const struct site_shortcut *shortcut)
{
	uintptr_t end = (uintptr_t)shortcut->code + blank->end;

	switch (blank->kind) {
	case HOOK_BLANK_THREAD:
		return thread_offset;
	case HOOK_BLANK_CLEANUPS:
		return hook_cleanups_offset;
	case HOOK_BLANK_ERRNO:
		return hook_errno_offset;
	case HOOK_BLANK_CHAIN:
		return (uintptr_t)&shortcut->hooks - end;
	case HOOK_BLANK_BODY:
		return shortcut->site->body - end;
	default:
		return (uintptr_t)shortcut->site;
	}
}

void arch_hook_code(uint8_t *bytes, const struct site_shortcut *shortcut)
{
	const struct pattern *pattern = patterns[shortcut->form];

	bytes_copy(bytes, pattern->code, sizeof(pattern->code));
	for (const struct hook_blank *blank = pattern->blanks; blank->kind != HOOK_BLANK_NONE;
	     blank++) {
		uintptr_t value = value_of(blank, shortcut);
		size_t size = blank->kind == HOOK_BLANK_SITE ? sizeof(value) : sizeof(int32_t);

		bytes_copy(bytes + blank->end - size, &value, size);
	}
}

void *arch_hook_original(const struct site *site)
{
	return (void *)site->body;
}

#define USED_RDX 1U
#define USED_XMM(index) (2U << (index))

void *arch_hook_slot(struct latent_frame *frame, enum latent_slot kind, unsigned index)
{
	bool returned = frame->flags & LATENT_FRAME_EXIT;

	switch (kind) {
	case LATENT_SLOT_ARG:
		return index < ARCH_HOOK_ARGS ? &frame->registers[index]
		                              : &frame->stack_arguments[index - ARCH_HOOK_ARGS];
	case LATENT_SLOT_FLOAT_ARG:
		return index < ARCH_HOOK_VECTORS ? frame->vectors[index] : NULL;
	case LATENT_SLOT_RESULT:
		if (index >= ARRAY_SIZE(frame->results))
			return NULL;
		frame->results_used |= index ? USED_RDX : 0;
		return returned ? &frame->registers[index ? FRAME_RDX : FRAME_RAX]
		                : &frame->results[index];
	case LATENT_SLOT_FLOAT_RESULT:
		if (index >= ARRAY_SIZE(frame->float_results))
			return NULL;
		frame->results_used |= USED_XMM(index);
		return returned ? frame->vectors[index] : frame->float_results[index];
	case LATENT_SLOT_RESULT_ADDRESS:
		return index ? NULL : &frame->registers[0];
	}
	return NULL;
}

/* Registers that no callback asked for keep their values, which some conventions count on. */
void arch_hook_load_results(struct latent_frame *frame)
{
	frame->registers[FRAME_RAX] = frame->results[0];
	if (frame->results_used & USED_RDX)
		frame->registers[FRAME_RDX] = frame->results[1];
	for (unsigned i = 0; i < ARRAY_SIZE(frame->float_results); i++)
		if (frame->results_used & USED_XMM(i))
			bytes_copy(frame->vectors[i], frame->float_results[i],
			           sizeof(frame->vectors[i]));
}

uintptr_t arch_hook_stack(const struct latent_frame *frame)
{
	return (uintptr_t)frame->stack_arguments;
}

uintptr_t arch_hook_site_stack(const struct latent_frame *frame)
{
	return (uintptr_t)&frame->return_address;
}

static bool is_landing_pad(uintptr_t code)
{
	return (uint32_t) * (const unaligned_int *)code == ENDBR64;
}

/* The page before a site need not be mapped. */
uintptr_t arch_hook_function(uintptr_t site)
{
	bool readable =
		site % SMALLEST_PAGE >= ARCH_HOOK_LANDING_PAD ||
		memory_compare(align_down(site, SMALLEST_PAGE) - sizeof(uint32_t), 0) != -EFAULT;

	return readable && is_landing_pad(site - ARCH_HOOK_LANDING_PAD)
	               ? site - ARCH_HOOK_LANDING_PAD
	               : site;
}

bool arch_hook_leads_to(uintptr_t function, uintptr_t site)
{
	return function == site || arch_hook_function(site) == function;
}

/* Where the 32-bit displacement that ends an instruction of @length bytes points. */
static uintptr_t displaced(uintptr_t code, size_t length)
{
	return code + length +
	       (uintptr_t) * (const unaligned_int *)(code + length - sizeof(int32_t));
}

bool arch_hook_reads_return_address(const uint8_t *text, size_t size, size_t start, size_t end)
{
	return return_slot_is_read_by(text, size, start, end);
}

uintptr_t arch_hook_jump_target(uintptr_t code, size_t room)
{
	const uint8_t *bytes = (const uint8_t *)code;

	if (room >= 2 && bytes[0] == 0xeb) /* jmp rel8 */
		return code + 2 + (uintptr_t)(int8_t)bytes[1];
	if (room >= 5 && bytes[0] == 0xe9) /* jmp rel32 */
		return displaced(code, 5);
	if (room >= 6 && bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80) /* jcc rel32 */
		return displaced(code, 6);
	return 0;
}

uintptr_t arch_hook_jump_slot(uintptr_t code, size_t room)
{
	const uint8_t *bytes = (const uint8_t *)code;
	size_t at =
		room >= ARCH_HOOK_LANDING_PAD && is_landing_pad(code) ? ARCH_HOOK_LANDING_PAD : 0;

	if (room >= at + 6 && bytes[at] == 0x41 && bytes[at + 1] == 0xbb) /* mold: mov $n, %r11d */
		at += 6;
	if (room > at && bytes[at] == 0xf2) /* bnd */
		at++;
	if (room >= at + 6 && bytes[at] == 0xff && bytes[at + 1] == 0x25) /* jmp *slot(%rip) */
		return displaced(code, at + 6);
	return 0;
}
