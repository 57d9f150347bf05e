/* Decoding and relocation against the assembler, which wrote each instruction at two places. */
#include <string.h>

#include "arch_insn.h"
#include "arch_text.h"
#include "check.h"

#define RELATIVE 12
#define INSNS (RELATIVE + 4)

/* The last four refer to nothing, or to the inside. */
__asm__(".macro SAMPLES name\n"
        "\\name: b goal; bl goal; b.ne goal; cbz x1, goal; cbnz w2, goal; tbz x3, #40, goal\n"
        "tbnz w4, #1, goal; ldr x5, goal; ldr q6, goal; ldrsw x7, goal\n"
        "adr x8, goal + 3; adrp x9, goal\n"
        "add x0, x1, #12; adr x0, \\name; b 1f; ret\n"
        "1:\n"
        ".endm\n"
        ".pushsection .text\n"
        "SAMPLES early\n"
        ".skip 9004\n"
        ".balign 16\n"
        "goal: nop\n"
        ".skip 13000\n"
        "SAMPLES late\n"
        ".popsection");

extern const uint32_t early[INSNS] __attribute__((visibility("hidden")));
extern const uint32_t late[INSNS] __attribute__((visibility("hidden")));
extern const char goal[] __attribute__((visibility("hidden")));

static void check_move(const uint32_t *from, const uint32_t *to)
{
	uint32_t code[INSNS];

	memcpy(code, from, sizeof(code));
	CHECK(memcmp(code, to, sizeof(code)) != 0);
	CHECK(arch_relocate((uint8_t *)code, sizeof(code), from, to));
	for (int i = 0; i < INSNS; i++)
		CHECK_EQ(code[i], to[i]);
}

static bool reaches(int index, uintptr_t distance)
{
	uint32_t insn = early[index];

	return arch_relocate((uint8_t *)&insn, sizeof(insn), &early[index],
	                     (const void *)((uintptr_t)goal + distance));
}

int main(void)
{
	static const uint8_t reach_bits[RELATIVE] = {
		27, 27, 20, 20, 20, 15, 15, 20, 20, 20, 20, 32
	};
	uintptr_t target;

	check_move(early, late);
	check_move(late, early);
	for (int i = 0; i < RELATIVE; i++) {
		CHECK(a64_decode(late[i], (uintptr_t)&late[i], &target) != A64_NOT_RELATIVE);
		CHECK_EQ(target >> 12, (uintptr_t)goal >> 12);
		CHECK(reaches(i, 1UL << reach_bits[i]));
		CHECK(!reaches(i, (1UL << reach_bits[i]) + 4096));
	}
	CHECK_EQ(a64_decode(late[RELATIVE], 0, &target), A64_NOT_RELATIVE);
	CHECK(!arch_has_breakpoint((const uint8_t *)late, sizeof(late)));
	CHECK(arch_has_breakpoint((const uint8_t *)ARCH_GUARD_SKIP ARCH_GUARD_TRAP, 8));
	return 0;
}
