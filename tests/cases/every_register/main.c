/*
 * A caller in assembly counts on a function that does nothing to change no register at all:
 * general, vector, mask or x87. The stack is aligned in both ways, and the calls fill many ring
 * blocks and become hot.
 */
#include <cpuid.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

enum {
	GENERAL = 15,
	COMPONENTS = 0xe7, /* x87, SSE, AVX, and the three of AVX-512 */
	LEGACY_REGISTERS = 32,
	LEGACY_END = 416,
	EXTENDED = 576,
	AREA = 4096,
};

struct registers {
	_Alignas(64) uint8_t area[AREA];
	uint64_t general[GENERAL];
};

__attribute__((used)) static struct registers before, after, original;
__attribute__((used)) static void (*target)(void);
__attribute__((used)) static uint64_t skew;

KEEP void nothing(void)
{
	BARRIER();
}

KEEP void hop(void)
{
	nothing();
}

#define EACH \
	".set at, 4096\n .irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
#define NEXT "\n .set at, at + 8\n .endr\n"
#define MASK "mov $0xe7, %eax\n xor %edx, %edx\n"

void call_target(void);
__asm__(".pushsection .text\n"
        "call_target:\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15\n push %\\r\n .endr\n"
        "sub skew(%rip), %rsp\n" MASK "xsave original(%rip)\n"
        "xrstor before(%rip)\n" EACH "mov before + at(%rip), %\\r" NEXT "call *target(%rip)\n" EACH
        "mov %\\r, after + at(%rip)" NEXT MASK "xsave after(%rip)\n"
        "xrstor original(%rip)\n"
        "add skew(%rip), %rsp\n"
        ".irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n .endr\n"
        "ret\n"
        ".popsection");

static void fill(uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)((uintptr_t)&bytes[i] * 37 % 251 + 1);
}

int main(void)
{
	uint32_t enabled, size, offset, unused, features = 0;

	__get_cpuid(1, &unused, &unused, &features, &unused);
	if (!(features & bit_OSXSAVE))
		SKIP("the CPU has no XSAVE");
	__asm__("xgetbv" : "=a"(enabled), "=d"(unused) : "c"(0));
	enabled &= COMPONENTS;
	__asm__("xsave %0" : "+m"(before.area) : "a"(enabled), "d"(0));
	before.area[512] = (uint8_t)enabled;
	before.area[4] = 0xff; /* every x87 register is in use */
	for (int i = 0; i < 8; i++)
		fill(before.area + LEGACY_REGISTERS + 16 * i, 10);
	fill(before.area + LEGACY_END - 256, 256);
	for (uint32_t i = 2; i < 8; i++) {
		__cpuid_count(13, i, size, offset, unused, unused);
		if (enabled >> i & 1)
			fill(before.area + offset, size);
	}
	fill((uint8_t *)before.general, sizeof(before.general));
	for (int i = 0; i < 100000; i++) {
		target = i % 2 ? hop : nothing;
		skew = i & 2 ? 8 : 0;
		memset(&after, 0, sizeof(after));
		call_target();
		CHECK(!memcmp(before.general, after.general, sizeof(after.general)));
		CHECK(!memcmp(before.area, after.area, LEGACY_END));
		CHECK(!memcmp(before.area + EXTENDED, after.area + EXTENDED, AREA - EXTENDED));
	}
	return 0;
}
