#include "arch_site.h"

const struct x86_site x86_site_forms[] = {
	[SITE_FORM_NOP] = { 0x0f, 0x0000441f },
	[SITE_FORM_CLANG_NOP] = { 0x0f, 0x0800441f },
	[SITE_FORM_SPLIT] = { 0x90, 0x90909090 },
	[SITE_FORM_JOINED] = { 0x66, 0x90666666 },
};

struct stub {
	uint8_t save[5]; /* mov %r11, SAVED_R11(%rsp) */
	uint8_t load[3]; /* lea site(%rip), %r11 */
	int32_t displacement;
	uint8_t jump[3]; /* jmp *SITE_OPS(%r11) */
	uint8_t trap;
} __attribute__((packed, may_alias));

_Static_assert(sizeof(struct stub) == ARCH_STUB_SIZE, "stubs lie side by side");

void arch_site_stub(uint8_t *code, uintptr_t address, struct site *site)
{
	*(struct stub *)code = (struct stub){
		.save = { 0x4c, 0x89, 0x5c, 0x24, (uint8_t)SAVED_R11 },
		.load = { 0x4c, 0x8d, 0x1d },
		.displacement = (int32_t)((uintptr_t)site - address - offsetof(struct stub, jump)),
		.jump = { 0x41, 0xff, 0x23 },
		.trap = 0xcc,
	};
}
