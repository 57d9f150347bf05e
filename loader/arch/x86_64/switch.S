#include "abi/loader.h"

#define OLD_SP		(-8)		/* from the top of the stack */
#define HAS_XSAVE	(-16)
#define OSXSAVE		(1 << 27)	/* virtual machines often lack it */
#define STATE		(-8192)
#define STATE_PARTS	0x800ff		/* x87, all vectors and APX; libc touches no tiles */
#define SETUP_ROOM	1024
#define TLS_TABLE	8

.macro with_state extended, plain
	cmpl	$0, setup + HAS_XSAVE(%rip)
	je	1f
	mov	$STATE_PARTS, %eax
	xor	%edx, %edx
	\extended setup + STATE(%rip)
	jmp	2f
1:	\plain	setup + STATE(%rip)
2:
.endm

	.section .bss.memory, "aw", @nobits
	.globl	setup
	.balign	64
	.skip	LOADER_STACK_SIZE
setup:
	.skip	SETUP_ROOM

	.section .text.give_up, "ax"
	lea	setup + STATE(%rip), %rsp
	call	loader_give_up
	jmp	.Lswitch_back

	.text
	.globl	loader_switch, thread_pointer, thread_tls_table
loader_switch:
	.irp register, rbx, rbp, r12, r13, r14, r15
	push	%\register
	.endr
	mov	%rsp, setup + OLD_SP(%rip)
	lea	setup + STATE(%rip), %rsp
	mov	$1, %eax
	cpuid
	and	$OSXSAVE, %ecx
	mov	%ecx, setup + HAS_XSAVE(%rip)
	with_state xsave64, fxsave64
	call	loader_step
.Lswitch_back:
	mov	%eax, %ecx
	with_state xrstor64, fxrstor64
	mov	%ecx, %eax
	mov	setup + OLD_SP(%rip), %rsp
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop	%\register
	.endr
	ret

thread_pointer:
	mov	%fs:0, %rax
	ret

thread_tls_table:
	mov	%fs:0, %rax
	add	$TLS_TABLE, %rax
	ret

	.section .note.GNU-stack, "", @progbits
