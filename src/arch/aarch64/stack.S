#include "arch_site.h"

/* int arch_call_on_stack(int (*fn)(void *), void *arg, void *top) */
BEGIN arch_call_on_stack
	stp	x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov	x29, sp
	.cfi_def_cfa_register x29
	mov	sp, x2
	mov	x2, x0
	mov	x0, x1
	blr	x2
	mov	sp, x29
	ldp	x29, x30, [sp], #16
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
END arch_call_on_stack
