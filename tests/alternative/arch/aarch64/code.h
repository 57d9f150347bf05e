/* The assembly of choices.c. The test forces the three features by name. */
#define GOOD LATENT_AARCH64_CRC32
#define BEST LATENT_AARCH64_MOPS
#define OTHER LATENT_AARCH64_SVE2

#define WAY_ONE "mov %w0, #1"
#define WAY_TWO "mov %w0, #0\n.rept 20\nadd %w0, %w0, #1\n.endr\nsub %w0, %w0, #18"
#define WAY_THREE "mov %w0, #3"

static volatile int global = 40;

static inline int load_global(void)
{
	int value;

	__asm__(LATENT_ALTERNATIVE("mov %w0, #0",
	                           "adrp %x0, %1\nldr %w0, [%x0, #:lo12:%1]\nlsl %w0, %w0, #1",
	                           GOOD)
	        : "=r"(value)
	        : "S"(&global));
	return value;
}

/* One branch stays inside the replacement, one goes to its end, and one leaves it. */
static inline int branch(int count)
{
	__asm__ goto(
		LATENT_ALTERNATIVE(
			"", "mov w9, %w0\n1: subs w9, w9, #1\nb.gt 1b\nb.mi 2f\nb %l1\n2:", GOOD)
		:
		: "r"(count)
		: "x9", "cc"
		: taken);
	return 0;
taken:
	return 1;
}

static inline int padding_is_best(void)
{
	const unsigned int *site;

	__asm__ volatile("adr %0, 1f\n1:" LATENT_ALTERNATIVE("", "mov w9, #1", OTHER)
	                 : "=r"(site)
	                 :
	                 : "x9");
	return *site == 0xd503201f;
}
