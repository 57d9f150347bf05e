/* Nanoseconds for a call along each path of the assembly, and for one between two timestamps. */
#include "../loop.h"

typedef void routine(void);
routine bare_hook, saving_hook, guarded_hook, bare_recorder, patched, patched_body;

struct site {
	routine *ops, *body;
} site = { bare_recorder, patched_body };

/* An empty function whose site is on, and its stub. */
__asm__(".pushsection .text\n"
        ".balign 64\n"
        "patched: {disp32} jmp 1f\n"
        "patched_body: ret\n"
        ".balign 64\n"
        "1: lea site(%rip), %r11\n"
        "jmp *(%r11)\n"
        ".popsection");

static inline void stamped(void)
{
	static volatile unsigned long long stamps[2];

	stamps[0] = __builtin_ia32_rdtsc();
	relevant();
	stamps[1] = __builtin_ia32_rdtsc();
}

DEFINE_TIMER(time_bare, bare_hook)
DEFINE_TIMER(time_saving, saving_hook)
DEFINE_TIMER(time_guarded, guarded_hook)
DEFINE_TIMER(time_patched, patched)
DEFINE_TIMER(time_stamped, stamped)

int main(void)
{
	printf("a plain call %.3f\n", nanoseconds_per_call(100000));
	printf("a hook's branches %.3f\n", time_bare(100000));
	printf("a hook's branches and arguments %.3f\n", time_saving(100000));
	printf("a hook's branches, arguments and guard %.3f\n", time_guarded(100000));
	printf("a recorded call's branches %.3f\n", time_patched(100000));
	printf("two timestamps %.3f\n", time_stamped(20000));
	return 0;
}
