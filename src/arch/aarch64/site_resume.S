#include "arch_site.h"
#include "site/site.h"

#define STUB_SPACE_SIZE (4 << 20)

BEGIN_ROUTINE site_resume
	SITE_RESUME
END site_resume

	.section .bss.latent_stubs, "aw", %nobits
	.globl	site_stub_space, site_stub_space_end
	.hidden	site_stub_space, site_stub_space_end
	.p2align 12
site_stub_space:
	.cfi_startproc
	.cfi_register x30, x17
	.skip	STUB_SPACE_SIZE
	.cfi_endproc
site_stub_space_end:
