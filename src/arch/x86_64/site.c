#include "arch_site.h"

#include "format/macros.h"

static const uint8_t forms[][ARCH_SITE_SIZE] = {
	[SITE_FORM_NOP] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 },
	[SITE_FORM_CLANG_NOP] = { 0x0f, 0x1f, 0x44, 0x00, 0x08 },
	[SITE_FORM_SPLIT] = { 0x90, 0x90, 0x90, 0x90, 0x90 },
};

struct jump {
	uint8_t opcode;
	int32_t displacement;
} __attribute__((packed, may_alias));

struct stub {
	uint8_t save[5]; /* mov %r11, SAVED_R11(%rsp) */
	uint8_t load[3]; /* lea site(%rip), %r11 */
	int32_t displacement;
	uint8_t jump[3]; /* jmp *SITE_OPS(%r11) */
	uint8_t trap;
} __attribute__((packed, may_alias));

_Static_assert(sizeof(struct stub) == ARCH_STUB_SIZE, "stubs lie side by side");

enum arch_site_form arch_site_form(const uint8_t *code)
{
	const struct jump *found = (const void *)code;

	for (unsigned form = SITE_FORM_NOP; form < ARRAY_SIZE(forms); form++) {
		const struct jump *known = (const void *)forms[form];

		if (found->opcode == known->opcode && found->displacement == known->displacement)
			return form;
	}
	return SITE_FORM_UNKNOWN;
}

const uint8_t *arch_site_bytes(enum arch_site_form form)
{
	return forms[form];
}

void arch_site_jump(uint8_t *code, uintptr_t address, uintptr_t stub)
{
	*(struct jump *)code = (struct jump){ 0xe9, (int32_t)(stub - address - ARCH_SITE_SIZE) };
}

void arch_site_stub(uint8_t *code, uintptr_t address, const struct site *site)
{
	*(struct stub *)code = (struct stub){
		.save = { 0x4c, 0x89, 0x5c, 0x24, (uint8_t)SAVED_R11 },
		.load = { 0x4c, 0x8d, 0x1d },
		.displacement = (int32_t)((uintptr_t)site - address - offsetof(struct stub, jump)),
		.jump = { 0x41, 0xff, 0x23 },
		.trap = 0xcc,
	};
}
