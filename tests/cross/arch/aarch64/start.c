/*
 * Start-up code with landing pads, which a C library's own may lack. With it BTI guards the whole
 * program. At its end the program checks that patching has left the guard on.
 */
#include <setjmp.h>
#include <signal.h>

#include "check.h"

__attribute__((visibility("hidden"))) void *__dso_handle;
/* This keeps out a constructor of libgcc's, which may lack a landing pad too. */
__attribute__((visibility("hidden"))) char __aarch64_have_lse_atomics;

__asm__(".pushsection .text\n"
        ".globl _start\n"
        "_start: .cfi_startproc\n"
        ".cfi_undefined x30\n"
        "hint #34\n"
        "mov x29, #0\n"
        "mov x5, x0\n"
        "ldr x1, [sp]\n"
        "add x2, sp, #8\n"
        "mov x3, #0\n"
        "mov x4, #0\n"
        "mov x6, sp\n"
        "adr x0, main\n"
        "bl __libc_start_main\n"
        ".cfi_endproc\n"
        "no_landing_pad: ret\n"
        ".popsection");

__attribute__((visibility("hidden"))) void no_landing_pad(void);

static void (*volatile call)(void) = no_landing_pad;
static sigjmp_buf back;

static void come_back(int signal)
{
	siglongjmp(back, signal);
}

__attribute__((destructor)) static void check_guard(void)
{
	signal(SIGILL, come_back);
	if (sigsetjmp(back, 1))
		return;
	call();
	CHECK(!"guarded by BTI");
}
