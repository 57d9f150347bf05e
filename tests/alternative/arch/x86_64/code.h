/* The assembly of choices.c. The test forces the three features by name. */
#define GOOD LATENT_X86_ERMS
#define BEST LATENT_X86_ADX
#define OTHER LATENT_X86_FSRM

#define WAY_ONE "mov $1, %0"
#define WAY_TWO "xor %0, %0\n.rept 20\ninc %0\n.endr\nsub $18, %0"
#define WAY_THREE "mov $3, %0"

static volatile int global = 40;

static inline int load_global(void)
{
	int value;

	__asm__(LATENT_ALTERNATIVE("xor %0, %0", "imul $2, %1, %0", GOOD)
	        : "=r"(value)
	        : "m"(global)
	        : "cc");
	return value;
}

/* One branch stays inside the replacement, one goes to its end, and one leaves it. */
static inline int branch(int count)
{
	__asm__ goto(LATENT_ALTERNATIVE(
			     "", "mov %0, %%ecx\n1: dec %%ecx\njg 1b\njs 2f\njmp %l1\n2:", GOOD)
	             :
	             : "r"(count)
	             : "ecx", "cc"
	             : taken);
	return 0;
taken:
	return 1;
}

static inline int padding_is_best(void)
{
	const unsigned char *site;

	__asm__ volatile("lea 1f(%%rip), %0\n1:" LATENT_ALTERNATIVE("", "mov $1, %%ecx", OTHER)
	                 : "=r"(site)
	                 :
	                 : "ecx");
	return memcmp(site, "\x0f\x1f\x44\x00\x00", 5) == 0;
}
