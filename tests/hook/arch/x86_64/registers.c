/* Which registers survive a callback that overwrites all that it may. */
#include "../../common.h"

#define GENERAL 9
#define VECTOR_BYTES 64

struct registers {
	uint64_t general[GENERAL];
	uint8_t vectors[32][VECTOR_BYTES];
};

/* Global, since the assembly has no register to spare. */
struct registers given, found;
static int width, vector_count;

__asm__(".text\n"
        ".type idle, @function\n"
        "idle: .cfi_startproc\n"
        "1: .byte 0x0f, 0x1f, 0x44, 0, 0\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size idle, . - idle\n"
        ".pushsection __patchable_function_entries, \"awo\", @progbits, idle\n"
        ".balign 8\n"
        ".quad 1b\n"
        ".popsection\n"

        ".macro GENERAL_AT to, from\n"
        ".set at, 0\n"
        ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
        ".ifnb \\from; mov \\from + at(%rip), %\\r; .else; mov %\\r, \\to + at(%rip); .endif\n"
        ".set at, at + 8\n"
        ".endr\n"
        ".endm\n"

        /* run_NAME(skew) calls idle with the given registers; spoil_NAME() fills them with ones. */
        ".macro ROUTINES name, move, register, numbers:vararg\n"
        "run_\\name: push %rbx\n"
        "mov %rdi, %rbx\n"
        "sub %rbx, %rsp\n"
        ".irp n, \\numbers; \\move given + 72 + 64 * \\n(%rip), %\\register\\()\\n; .endr\n"
        "GENERAL_AT , given\n"
        "call idle\n"
        "GENERAL_AT found\n"
        ".irp n, \\numbers; \\move %\\register\\()\\n, found + 72 + 64 * \\n(%rip); .endr\n"
        "add %rbx, %rsp\n"
        "pop %rbx\n"
        "ret\n"
        "spoil_\\name:\n"
        ".irp n, \\numbers; \\move ones(%rip), %\\register\\()\\n; .endr\n"
        "GENERAL_AT , ones\n"
        "ret\n"
        ".endm\n"
        "ROUTINES sse, movups, xmm, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "ROUTINES avx, vmovups, ymm, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "ROUTINES avx512, vmovups, zmm, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
        "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "ones: .fill 72, 1, 0xff\n");

void run_sse(long skew), run_avx(long skew), run_avx512(long skew);
void spoil_sse(void), spoil_avx(void), spoil_avx512(void);

static void (*run)(long skew) = run_sse;
static void (*spoil)(void) = spoil_sse;

static void spoil_all(struct latent_frame *frame, void *data)
{
	CHECK((uintptr_t)__builtin_frame_address(0) % 16 == 0);
	count(frame, data);
	spoil();
}

/* Only the first @used bytes of each vector are not zero. Returns how many vectors survive. */
static int survivors(int used, long skew)
{
	int n = 0;

	memset(&given, 0, sizeof(given));
	for (int i = 0; i < GENERAL; i++)
		given.general[i] = 0x1111111111111111U * (i + 1U);
	for (int i = 0; i < vector_count; i++)
		memset(given.vectors[i], i + 1, (size_t)used);
	run(skew);
	CHECK(!memcmp(given.general, found.general, sizeof(given.general)));
	while (n < vector_count && !memcmp(given.vectors[n], found.vectors[n], (size_t)width))
		n++;
	return n;
}

static void check_form(unsigned int form, latent_hook_fn *on_exit)
{
	long calls = 0;
	struct latent_hook *hook = attach_with(options("idle", spoil_all, on_exit, &calls), form);

	/* The control: the callback does spoil the vectors that the safe form leaves out. */
	CHECK_EQ(survivors(16, 0), form == LATENT_HOOK_FULL ? vector_count : 8);
	CHECK_EQ(calls, on_exit ? 2 : 1);
	for (int used = 16; used <= width; used *= 2)
		for (long skew = 0; skew <= 8; skew += 8)
			CHECK(survivors(used, skew) >=
			      (form == LATENT_HOOK_FULL ? vector_count : 8));
	DETACH(hook);
}

int main(void)
{
	width = 16;
	vector_count = 16;
	if (__builtin_cpu_supports("avx512f")) {
		run = run_avx512, spoil = spoil_avx512;
		width = 64, vector_count = 32;
	} else if (__builtin_cpu_supports("avx")) {
		run = run_avx, spoil = spoil_avx;
		width = 32;
	}
	check_form(0, NULL);
	check_form(0, spoil_all);
	check_form(LATENT_HOOK_FULL, NULL);
	check_form(LATENT_HOOK_FULL, spoil_all);
	return 0;
}
