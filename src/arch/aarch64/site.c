#include "arch_site.h"

#include "arch_text.h"

#define ALIGN_LINK 0x927df3d0U                           /* and x16, x30, #~7 */
#define LOAD_LITERAL 0xf85f0210U                         /* ldur x16, [x16, #-16] */
#define JUMP_OPS 0xd61f03c0U                             /* br x30 */
#define CALL_OPS 0xd63f03c0U                             /* blr x30 */
#define JUMP_X16 0xd61f0200U                             /* br x16 */
#define SKIP_IF_ADDRESS 0xb6f80050U                      /* tbz x16, #63, . + 8 */
#define LOAD_X16(ahead) (0x58000010U | (ahead) / 4 << 5) /* ldr x16, . + ahead */

struct stub {
	uint32_t code[6];
	const struct site *site;
} __attribute__((may_alias));

_Static_assert(sizeof(struct stub) == A64_STUB_SIZE, "stubs lie side by side");

enum arch_site_form arch_site_form(const uint8_t *code)
{
	return arch_is_nop(code) ? SITE_FORM_NOP : SITE_FORM_UNKNOWN;
}

const uint8_t *arch_site_bytes(enum arch_site_form form)
{
	static const uint32_t nop = A64_NOP;

	(void)form;
	return (const uint8_t *)&nop;
}

/*
 * The room leads up to the next function's unwind information in two cases. It may begin before its
 * function, and go on after the landing pad. And before version 13, gcc leaves it uncovered.
 */
uintptr_t arch_site_in_room(uintptr_t room, uintptr_t next_function)
{
	const uint32_t *insn = (const uint32_t *)room, *next = (const uint32_t *)next_function;

	while (insn < next && (*insn == A64_NOP || *insn == A64_BTI_C))
		insn++;
	if (insn != next)
		return room;
	insn += *insn == A64_BTI_C;
	return (uintptr_t)(insn[0] == A64_NOP && insn[1] == A64_NOP ? insn : next - 1);
}

void a64_site_trampoline(uint8_t *code)
{
	*(struct stub *)code =
		(struct stub){ .code = { ALIGN_LINK, LOAD_LITERAL, A64_LOAD_OPS, JUMP_OPS } };
}

/* The site jumps here without a bl, so the blr stands in for it in the return predictor. */
void a64_site_stub(uint8_t *code, const struct site *site)
{
	*(struct stub *)code =
		(struct stub){ { A64_KEEP_LINK, LOAD_X16(20), A64_LOAD_OPS, CALL_OPS }, site };
}

void a64_site_veneer(uint8_t *code, uintptr_t address, uintptr_t trampoline)
{
	a64_write(code, a64_adrp(16, address, trampoline));
	a64_write(code + 4, JUMP_X16);
}

/* The host finds the veneer for its literal, and that has a top bit which no address has. */
void a64_site_far_trampoline(uint8_t *code, const struct site *host)
{
	*(struct stub *)code = (struct stub){ { ALIGN_LINK, LOAD_LITERAL, SKIP_IF_ADDRESS,
		                                LOAD_X16(12), A64_LOAD_OPS, JUMP_OPS },
		                              host };
}
