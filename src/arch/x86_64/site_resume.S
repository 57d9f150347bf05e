#include "arch_site.h"
#include "site/site.h"

#define STUB_SPACE_SIZE (4 << 20)
#define TARGET (-16)

BEGIN site_resume
	mov	SITE_BODY(%r11), %r11
	mov	%r11, TARGET(%rsp)
	mov	SAVED_R11(%rsp), %r11
	jmp	*TARGET(%rsp)
END site_resume

/* A stub leaves the stack alone, so the rule that every function starts with covers all of them. */
	.section .bss.latent_stubs, "aw", @nobits
	.globl	site_stub_space, site_stub_space_end
	.hidden	site_stub_space, site_stub_space_end
	.p2align 12
site_stub_space:
	.cfi_startproc
	.skip	STUB_SPACE_SIZE
	.cfi_endproc
site_stub_space_end:

	.section .note.GNU-stack, "", @progbits
