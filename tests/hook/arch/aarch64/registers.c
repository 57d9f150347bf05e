/* Which registers survive a callback that overwrites all that it may, and makes a system call. */
#include <stdbool.h>
#include <sys/auxv.h>

#include "../../common.h"

#define GENERAL 17 /* x0 to x15, and x18 */
#define LONGEST_VECTOR 256
#define SAFE_VECTORS 24
#define PREDICATES 17 /* the last is the first-fault register */

/* Vectors, and then predicates, lie end to end at their true size. */
struct registers {
	uint64_t general[GENERAL], status;
	uint8_t vectors[32 * LONGEST_VECTOR];
	uint8_t predicates[PREDICATES * LONGEST_VECTOR / 8];
};

static struct registers given, found, ones;
static size_t width = 16, predicate_width;

__asm__(".pushsection .text\n"
        ".arch_extension sve\n"
        ".type idle, %function\n"
        "idle: .cfi_startproc\n"
        "1: nop\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size idle, . - idle\n"
        ".pushsection __patchable_function_entries, \"awo\", @progbits, idle\n"
        ".balign 8\n"
        ".quad 1b\n"
        ".popsection\n"

        /* Loads or stores the struct registers at x16. */
        ".macro MOVE op, kind\n"
        "add x17, x16, #144\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        ".ifc \\kind, sve; \\op z\\n, [x17, #\\n, mul vl]; .else; \\op q\\n, [x17, #16 * \\n]; .endif\n"
        ".endr\n"
        "add x17, x17, #8192\n"
        ".ifc \\op\\kind, ldrsve; ldr p0, [x17, #16, mul vl]; wrffr p0.b; .endif\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "\\op x\\n, [x16, #8 * \\n]\n"
        ".ifc \\kind, sve; \\op p\\n, [x17, #\\n, mul vl]; .endif\n"
        ".endr\n"
        ".ifc \\op\\kind, strsve; rdffr p0.b; str p0, [x17, #16, mul vl]; .endif\n"
        "\\op x18, [x16, #128]\n"
        ".ifc \\op, ldr; ldr x17, [x16, #136]; msr fpsr, x17\n"
        ".else; mrs x17, fpsr; str x17, [x16, #136]; .endif\n"
        ".endm\n"

        /* run_KIND(given, found) calls idle; spoil_KIND(ones) is a function like any other. */
        ".macro ROUTINE name, kind\n"
        "\\name\\()_\\kind: hint #34\n"
        "stp x1, x30, [sp, #-80]!\n"
        "stp d8, d9, [sp, #16]; stp d10, d11, [sp, #32]\n"
        "stp d12, d13, [sp, #48]; stp d14, d15, [sp, #64]\n"
        "mov x16, x0\n"
        "MOVE ldr, \\kind\n"
        ".ifc \\name, run; bl idle; ldr x16, [sp]; MOVE str, \\kind; .endif\n"
        "ldp d8, d9, [sp, #16]; ldp d10, d11, [sp, #32]\n"
        "ldp d12, d13, [sp, #48]; ldp d14, d15, [sp, #64]\n"
        "ldp x1, x30, [sp], #80\n"
        "ret\n"
        ".endm\n"
        "ROUTINE run, neon; ROUTINE spoil, neon\n"
        "ROUTINE run, sve; ROUTINE spoil, sve\n"
        "vector_bytes: cntb x0; ret\n"
        ".popsection");

#pragma GCC visibility push(hidden)
void run_neon(const struct registers *in, struct registers *out), spoil_neon(struct registers *in);
void run_sve(const struct registers *in, struct registers *out), spoil_sve(struct registers *in);
size_t vector_bytes(void);
#pragma GCC visibility pop

static void spoil_all(struct latent_frame *frame, void *data)
{
	count(frame, data);
	getppid();
	(predicate_width ? spoil_sve : spoil_neon)(&ones);
}

/* Returns how many vectors survive. */
static size_t survivors(void)
{
	size_t n = 0;

	(predicate_width ? run_sve : run_neon)(&given, &found);
	CHECK(!memcmp(given.general, found.general, sizeof(given.general)));
	CHECK(!memcmp(given.predicates, found.predicates, 16 * predicate_width));
	while (n < 32 && !memcmp(given.vectors + n * width, found.vectors + n * width, width))
		n++;
	return n;
}

static void check_form(unsigned int form, latent_hook_fn *on_exit)
{
	long calls = 0;
	struct latent_hook *hook = attach_with(options("idle", spoil_all, on_exit, &calls), form);
	bool full = form == LATENT_HOOK_FULL;

	/* The control: the callback does spoil what the safe form leaves out. */
	CHECK_EQ(survivors(), full ? 32 : SAFE_VECTORS);
	CHECK_EQ(found.status == given.status, full);
	CHECK_EQ(!memcmp(given.predicates, found.predicates, PREDICATES * predicate_width),
	         full || !predicate_width);
	CHECK_EQ(calls, on_exit ? 2 : 1);
	DETACH(hook);
}

static void change_v3(struct latent_frame *frame, void *data)
{
	memset(latent_frame_slot(frame, LATENT_SLOT_FLOAT_ARG, 3), *(char *)data, 16);
}

static void a_slot_is_the_low_part(void)
{
	char fill = 0x5a;
	struct latent_hook *hook = attach("idle", change_v3, NULL, &fill);

	CHECK_EQ(survivors(), 3);
	memset(given.vectors + 3 * width, fill, 16);
	CHECK(!memcmp(given.vectors, found.vectors, SAFE_VECTORS * width));
	DETACH(hook);
}

/* The first call of a thread makes system calls, which the fast form must leave to another. */
static GENERAL_REGISTERS_ONLY void count_fast(struct latent_frame *frame, void *data)
{
	(void)frame;
	++*(long *)data;
}

static void the_fast_form_touches_no_vector(void)
{
	long calls = 0;
	struct latent_hook *hook =
		attach_with(options("idle", count_fast, NULL, &calls), LATENT_HOOK_FAST);

	CHECK_EQ(survivors(), 32);
	CHECK_EQ(survivors(), 32);
	CHECK_EQ(calls, 2);
	DETACH(hook);
}

int main(void)
{
	if (getauxval(AT_HWCAP) & HWCAP_SVE) {
		width = vector_bytes();
		predicate_width = width / 8;
	}
	memset(&ones, 0xff, sizeof(ones));
	ones.status = 0x1f;
	for (size_t i = 0; i < GENERAL; i++)
		given.general[i] = 0x0101010101010101U * (i + 1);
	for (size_t i = 0; i < sizeof(given.vectors); i++)
		given.vectors[i] = (uint8_t)(i % 251);
	for (size_t i = 0; i < 16 * predicate_width; i++)
		given.predicates[i] = (uint8_t)(i % 251);
	given.predicates[16 * predicate_width] = 7;

	the_fast_form_touches_no_vector();
	check_form(0, NULL);
	check_form(0, spoil_all);
	check_form(LATENT_HOOK_FULL, NULL);
	check_form(LATENT_HOOK_FULL, spoil_all);
	a_slot_is_the_low_part();
	printf("vectors of %zu bytes\n", width);
	return 0;
}
