#include "arch_site.h"
#include "site/site.h"

#define TARGET (-16)

BEGIN site_resume
	mov	SITE_BODY(%r11), %r11
	mov	%r11, TARGET(%rsp)
	mov	SAVED_R11(%rsp), %r11
	jmp	*TARGET(%rsp)
END site_resume

	.section .note.GNU-stack, "", @progbits
