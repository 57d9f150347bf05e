/* Probes of <sys/sdt.h> in awkward places. With an argument, it serves until its input ends. */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <time.h>

#define SEMAPHORE(name) \
	volatile unsigned short shop_##name##_semaphore __attribute__((used, section(".probes")))

SEMAPHORE(order);
SEMAPHORE(guarded);
SEMAPHORE(places);
SEMAPHORE(after);
SEMAPHORE(before);
SEMAPHORE(crowded);
SEMAPHORE(first);
SEMAPHORE(padded);

/* clang-format off */
/* A note as <sys/sdt.h> writes it, for operands that no compiler can be made to choose. */
#define PROBE(name, arguments)                                                           \
	"990: nop\n.pushsection .note.stapsdt, \"\", \"note\"\n.balign 4\n"              \
	".long 8, 992f - 991f, 3\n.asciz \"stapsdt\"\n"                                  \
	"991: .quad 990b, _.stapsdt.base, shop_" #name "_semaphore\n"                    \
	".asciz \"shop\", \"" #name "\", \"" arguments "\"\n992: .balign 4\n.popsection\n"
#define BEGIN(name) ".text\n.type " #name ", @function\n" #name ": .cfi_startproc\n"
#define END(name) "ret\n.cfi_endproc\n.size " #name ", . - " #name "\n"
#define SCRATCH "rax, rcx, rdx, rsi, r8, r9, r10, r11"

/* Returns 0 if the registers, the red zone and the flags in @flags are the same after the probe. */
#define LIVE(name, probe)                                                                       \
	long name(uint64_t flags);                                                              \
	__asm__(BEGIN(name) "push %rdi\npopf\n"                                                 \
	        ".set n, 1\n.irp r, " SCRATCH "\nmov $n, %\\r\n.set n, n + 1\n.endr\n"          \
	        ".set n, 16\n.rept 15\nmovq $n, -n(%rsp)\n.set n, n + 8\n.endr\n"               \
	        "mov %rdi, -8(%rsp)\n" probe "xchg %rdi, -8(%rsp)\n"                            \
	        "pushf\nxor (%rsp), %rdi\nlea 8(%rsp), %rsp\ncld\nand $0xcd5, %edi\n"           \
	        ".set n, 1\n.irp r, " SCRATCH "\nsub $n, %\\r\nor %\\r, %rdi\n.set n, n + 1\n.endr\n" \
	        ".set n, 16\n.rept 15\nmov -n(%rsp), %rax\nsub $n, %rax\nor %rax, %rdi\n"       \
	        ".set n, n + 8\n.endr\nmov %rdi, %rax\n" END(name))

LIVE(room_after, "jmp 1f\n1:" PROBE(after, "-8@%r11 8@-128(%rsp)"));
LIVE(room_before, "jmp 2f\n3: jmp 1f\n2: mov $1, %eax\n" PROBE(before, "-4@%eax") "1:");

int numbers[] = { 10, -20, 30 };

void places(void);
__asm__(BEGIN(places) "lea numbers(%rip), %rdx\nmov $2, %ecx\nmov $0x1ff, %eax\nxor %esi, %esi\n"
        PROBE(places, "-4@4+numbers(%rip) 4@(%rdx,%rcx,4) -1@%al 1@%al -4@$-5 8@8(%rsi) 1@%ah")
        END(places));

void crowded(void);
__asm__(BEGIN(crowded) "mov $0, %eax\njmp 1f\n1:" PROBE(crowded, "") "2: dec %eax\njz 2b\n" END(crowded));

void padded(void);
__asm__(BEGIN(padded) "mov $0, %eax\njmp 1f\n1:" PROBE(padded, "") "jmp 2f\nnopl (%rax)\n2:" END(padded));

long first(long value);
__asm__(BEGIN(first) PROBE(first, "-8@%rdi") "lea 1000(%rdi), %rax\n" END(first));

/* clang-format on */

__attribute__((noinline)) static void order(int id, const char *item, double price)
{
	STAP_PROBE3(shop, order, id, item, price);
	if (shop_guarded_semaphore)
		STAP_PROBE1(shop, guarded, id * 2);
	if (id < 0)
		puts(item);
}

static void check_state(void)
{
	static const uint64_t flags[] = { 0x202, 0xed7, 0x243, 0xa82 };

	for (size_t i = 0; i < sizeof(flags) / sizeof(*flags); i++)
		if (room_after(flags[i]) || room_before(flags[i]))
			abort();
}

static void *work(void *unused)
{
	for (;;) {
		for (int i = 0; i < 100; i++)
			check_state();
		order(1, "tea", 1.5);
		nanosleep(&(struct timespec){ .tv_nsec = 200000 }, NULL);
	}
	return unused;
}

extern const unsigned char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier) */

static int serve(void)
{
	pthread_t thread;

	for (int i = 0; i < 2; i++)
		pthread_create(&thread, NULL, work, NULL);
	do {
		unsigned sum = 0;

		for (uintptr_t at = (uintptr_t)__executable_start; at < (uintptr_t)etext; at++)
			sum = sum * 31 + *(const unsigned char *)at;
		printf("%u %u\n", shop_guarded_semaphore, sum);
		fflush(stdout);
	} while (getchar() != EOF);
	return 0;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		return serve();
	order(argc + 6, "tea", 2.5);
	order(argc + 7, NULL, -1);
	check_state();
	places();
	crowded();
	padded();
	printf("%ld %u\n", first(argc), shop_guarded_semaphore);
	return 0;
}
