#include <asm-generic/errno-base.h>

#include "abi/loader.h"

#define OLD_SP		(-8)		/* from the top of the stack */
#define STATE		(-8192)
#define STATE_PARTS	0x800ff		/* x87, all vectors and APX; libc touches no tiles */
#define SETUP_ROOM	1024
#define TLS_TABLE	8

	.section .bss.memory, "aw", @nobits
	.globl	setup
	.skip	LOADER_STACK_SIZE
setup:
	.skip	SETUP_ROOM

	.section .text.give_up, "ax"
	mov	$-EAGAIN, %eax
	jmp	.Lswitch_back

	.text
	.globl	loader_switch, thread_pointer, thread_tls_table
loader_switch:
	.irp register, rbx, rbp, r12, r13, r14, r15
	push	%\register
	.endr
	mov	%rsp, setup + OLD_SP(%rip)
	lea	setup + STATE(%rip), %rsp
	mov	$STATE_PARTS, %eax
	xor	%edx, %edx
	xsave64	(%rsp)
	call	loader_step
.Lswitch_back:
	mov	%eax, %ecx
	mov	$STATE_PARTS, %eax
	xor	%edx, %edx
	xrstor64 setup + STATE(%rip)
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
