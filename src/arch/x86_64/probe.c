#include "arch_probe.h"

#include "site/site.h"

site_routine probe_visit;

struct instruction {
	uint8_t opcode[2];
	int32_t displacement;
} __attribute__((packed));

struct stub {
	struct instruction before; /* the body, or a NOP */
	uint8_t lower[5];          /* lea -ARCH_RED_ZONE(%rsp), %rsp */
	struct instruction push_nop;
	uint8_t save[3]; /* push %r11, and the prefix of the next */
	struct instruction load_site;
	struct instruction call;
	uint8_t restore[10];      /* pop %r11; lea ARCH_RED_ZONE + 8(%rsp), %rsp */
	struct instruction after; /* the body, or what follows the probe */
	uintptr_t nop;
	site_routine *routine;
} __attribute__((packed, may_alias));

_Static_assert(sizeof(struct stub) == ARCH_PROBE_CODE_SIZE, "the probe follows the code");
_Static_assert(offsetof(struct stub, lower) == ARCH_PROBE_VISIT, "the body leads there");

#define AIMED(member, first, second, target)                                                    \
	(struct instruction)                                                                    \
	{                                                                                       \
		{ first, second },                                                              \
			(int32_t)((uintptr_t)(target)-address - offsetof(struct stub, member) - \
		                  sizeof(struct instruction))                                   \
	}

void arch_probe_stub(uint8_t *code, uintptr_t address, struct site *site, uintptr_t nop)
{
	const struct instruction long_nop = { { 0x66, 0x0f }, 0x441f };
	bool body_first = site_address(site) != nop;

	*(struct stub *)code = (struct stub){
		.before = body_first ? AIMED(before, 0xff, 0x25, &site->body) : long_nop,
		.lower = { 0x48, 0x8d, 0x64, 0x24, (uint8_t)-ARCH_RED_ZONE },
		.push_nop = AIMED(push_nop, 0xff, 0x35, address + offsetof(struct stub, nop)),
		.save = { 0x41, 0x53, 0x4c },
		.load_site = AIMED(load_site, 0x8d, 0x1d, site),
		.call = AIMED(call, 0xff, 0x15, address + offsetof(struct stub, routine)),
		.restore = { 0x41, 0x5b, 0x48, 0x8d, 0xa4, 0x24, ARCH_RED_ZONE + 8 },
		.after = body_first ? AIMED(after, 0x90, 0xe9, nop + 1)
		                    : AIMED(after, 0xff, 0x25, &site->body),
		.nop = nop,
		.routine = probe_visit,
	};
}
