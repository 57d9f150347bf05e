/* Functions with the Microsoft convention, x87 results, 128-bit values and a realigned stack. */
#include <complex.h>
#include <stdint.h>

#include "check.h"

static volatile long pulses;

KEEP double native(double x)
{
	return x * 2;
}

/* It keeps %rsi, %rdi and %xmm6 to %xmm15, and owns 32 bytes above its return address. */
KEEP __attribute__((ms_abi)) double windows(long a, double b, long c, double d, long e, double f)
{
	return native(b) + (double)(a + c + e) + d * f;
}

KEEP __attribute__((ms_abi)) long windows_list(int count, ...)
{
	__builtin_ms_va_list list;
	long sum = 0;

	__builtin_ms_va_start(list, count);
	/* NOLINTBEGIN(clang-analyzer-valist.*): it does not know this kind of list */
	while (count--)
		sum = sum * 10 + __builtin_va_arg(list, long);
	/* NOLINTEND(clang-analyzer-valist.*) */
	__builtin_ms_va_end(list);
	return sum;
}

KEEP long double extended(long double x)
{
	return x + 0x1p-60L;
}

KEEP long double complex conjugate(long double complex z)
{
	return ~z;
}

KEEP __int128 wide(__int128 a, long b, __int128 c, __int128 d)
{
	return a * b + c - d;
}

KEEP __attribute__((no_caller_saved_registers, target("general-regs-only"))) void careful(void)
{
	pulses++;
}

KEEP __attribute__((force_align_arg_pointer)) int realigned(int size)
{
	_Alignas(256) volatile char aligned[256];
	volatile char variable[size];
	void *volatile address = (void *)aligned;

	variable[0] = aligned[0] = 1;
	return (int)((uintptr_t)address % 256) + variable[0];
}

int main(void)
{
	for (long i = 0; i < 3000; i++) {
		long double complex z = conjugate(i + 2.5L * I);

		careful();
		CHECK(windows(i, 1.5, 2, 4, 3, 0.25) == (double)i + 9);
		CHECK_EQ(windows_list(5, i, 2L, 3L, 4L, 5L), i * 10000 + 2345);
		CHECK(extended(1) - 1 == 0x1p-60L);
		CHECK(creall(z) == i && cimagl(z) == -2.5L);
		CHECK(wide((__int128)1 << 100, i, 7, 7) >> 100 == i);
		CHECK_EQ(realigned((int)i % 100 + 1), 1);
	}
	CHECK_EQ(pulses, 3000);
	return 0;
}
