/* Nanoseconds for a call that takes each path of library.S, and for one between two timestamps. */
#include "../loop.h"

typedef void routine(void);
routine bare_hook, saving_hook, bare_recorder, patched, patched_body;

struct site {
	routine *ops, *body, *callback;
} site;

/* An empty function whose site is on, and its stub. */
__asm__(".pushsection .text\n"
        ".balign 64\n"
        "patched: {disp32} jmp 1f\n"
        "patched_body: ret\n"
        ".balign 64\n"
        "1: lea site(%rip), %r11\n"
        "jmp *(%r11)\n"
        ".popsection");

static void nothing(void)
{
}

static inline void stamped(void)
{
	static volatile unsigned long long stamps[2];

	stamps[0] = __builtin_ia32_rdtsc();
	relevant();
	stamps[1] = __builtin_ia32_rdtsc();
}

DEFINE_TIMER(time_patched, patched)
DEFINE_TIMER(time_stamped, stamped)

static void time_path(const char *label, routine *ops)
{
	site = (struct site){ ops, patched_body, nothing };
	printf("%s %.3f\n", label, time_patched(100000));
}

int main(void)
{
	printf("a plain call %.3f\n", nanoseconds_per_call(100000));
	time_path("a hook's branches", bare_hook);
	time_path("a hook's branches and arguments", saving_hook);
	time_path("a recorded call's branches", bare_recorder);
	printf("two timestamps %.3f\n", time_stamped(20000));
	return 0;
}
