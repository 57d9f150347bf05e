/* Each function's name says whether it depends on its return address. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#include "check.h"

void *volatile seen;

KEEP void *needs_leaf(void)
{
	return __builtin_return_address(0);
}

KEEP void needs_big_frame(int x)
{
	char text[300];

	snprintf(text, sizeof text, "%d", x);
	puts(text);
	seen = __builtin_return_address(0);
}

KEEP void needs_dynamic_frame(int x)
{
	char text[x];

	snprintf(text, sizeof text, "%d", x);
	puts(text);
	seen = __builtin_return_address(0);
}

KEEP uint32_t needs_low_half(void)
{
	return (uint32_t)(uintptr_t)__builtin_return_address(0);
}

KEEP uint32_t needs_high_half(void)
{
	return (uint32_t)((uintptr_t)__builtin_return_address(0) >> 32);
}

KEEP uintptr_t needs_hashed(uintptr_t factor)
{
	return factor * (uintptr_t)__builtin_return_address(0);
}

KEEP void needs_in_a_pair(void **pair, void *first)
{
	pair[0] = first;
	pair[1] = __builtin_return_address(0);
}

KEEP int needs_on_the_stack(int x)
{
	printf("%d %d %d %d %d %d %d\n", x, x, x, x, x, x, x);
	return 1 + printf("%d %d %d %d %d %p %d\n", x, x, x, x, x, __builtin_return_address(0), x);
}

KEEP int needs_in_one_case(int x)
{
	switch (x) {
	case 0:
		return puts("a") + 1;
	case 1:
		return putchar('b') + 2;
	case 2:
		return getchar() + 3;
	case 3:
		return printf("%p", __builtin_return_address(0)) + 4;
	case 4:
		return fflush(stdout) + 5;
	default:
		return 0;
	}
}

KEEP void free_fence(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

KEEP int free_locals(int x)
{
	volatile int numbers[6] = { x };

	printf("%d %d %d %d %d %d %d\n", x, x, x, x, x, x, x);
	return numbers[0] + numbers[1] + numbers[2] + numbers[3] + numbers[4] + numbers[5];
}

KEEP __attribute__((cold)) void free_complaint(void *address)
{
	seen = address;
}

KEEP int needs_in_cold_part(int x)
{
	if (x == 77) {
		free_complaint(__builtin_return_address(0));
		return puts("rare") + 1;
	}
	return x;
}

KEEP void *needs_by_tail_call(void)
{
	return needs_leaf();
}

KEEP void *needs_by_two_tail_calls(void)
{
	return needs_by_tail_call();
}

KEEP void *needs_dlopen(const char *path)
{
	return dlopen(path, RTLD_NOW);
}

KEEP void *needs_dlsym_in_cold_part(const char *name)
{
	if (!name) {
		free_complaint(NULL);
		return dlsym(RTLD_NEXT, "puts");
	}
	return NULL;
}

KEEP int free_caller_of_dlopen(const char *path)
{
	return dlopen(path, RTLD_NOW) != NULL;
}

KEEP int free_caller_of_reader(void)
{
	return needs_leaf() != NULL;
}

KEEP int free_tail_call(const char *text)
{
	return puts(text);
}

KEEP long free_stack_arguments(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h;
}

#ifdef __x86_64__
KEEP __attribute__((naked)) void needs_to_pop(void)
{
	__asm__("pop %rax\n\tjmp *%rax");
}

KEEP __attribute__((naked)) void needs_to_switch(void)
{
	__asm__("mov %rsp, (%rdi)\n\tmov (%rsi), %rsp\n\tret");
}

/* 0x06 is no instruction. */
KEEP __attribute__((naked)) void needs_after_data(void)
{
	__asm__("jmp 1f\n\t.byte 0x06, 0xb8\n1:\tmov (%rsp), %rax\n\tret");
}

static __attribute__((naked, used)) void needs_nearby(void)
{
	__asm__("mov (%rsp), %rax\n\tret");
}

/* The constants hold a short jump, a long one, `mov (%rsp), %rax` and `mov %rdi, %rsp`. */
static __attribute__((naked, used)) void free_lookalikes(void)
{
	__asm__(".byte 0x66, 0xb8, 0x74, needs_nearby - 1f\n"
	        "1:\t.byte 0x48, 0xb8, 0, 0, 0, 0xe9\n\t.long needs_nearby - 2f\n"
	        "2:\tmov $0x24048b48, %eax\n\tmov $0xfc8948, %eax\n\tret");
}

static __attribute__((naked, used)) void needs_by_prefixed_jump(void)
{
	__asm__(".byte 0xf2, 0xeb, needs_nearby - 1f\n1:");
}
#endif

int main(void)
{
	return free_caller_of_reader() != 1;
}
