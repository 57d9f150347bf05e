/* This is copied into a process that does not have the runtime; see cpu.h. */
#include <asm-generic/errno-base.h>
#include <sys/syscall.h>

#define STACK_SIZE	(1 << 20)
#define STATE_SIZE	(64 << 10)
#define STATE_PARTS	0x800ff		/* x87, all vectors and APX; libc touches no tiles */
#define READ_WRITE	3
#define PRIVATE_ANONYMOUS 0x22
#define MFD_CLOEXEC	1
#define NOW_GLOBAL	0x102		/* global, so that later modules find __gmon_start__ */

#define PATH	%r12
#define DLOPEN	%r13
#define ERRNO	%r14
#define FD	%r15
#define STACK	%rbx

	.section .rodata
	.globl	cpu_loader, cpu_loader_end
cpu_loader:
	/* borrow_entry() restores every general register. */
	mov	%rsp, %rbp
	mov	%rdi, PATH
	mov	%rsi, DLOPEN
	mov	%rdx, ERRNO
	mov	%rcx, FD

	mov	$SYS_mmap, %eax
	xor	%edi, %edi
	mov	$STACK_SIZE, %esi
	mov	$READ_WRITE, %edx
	mov	$PRIVATE_ANONYMOUS, %r10d
	or	$-1, %r8
	xor	%r9d, %r9d
	syscall
	test	%rax, %rax
	js	.Lreturn
	mov	%rax, STACK
	lea	STACK_SIZE - STATE_SIZE(STACK), %rsp
	mov	$STATE_PARTS, %eax
	xor	%edx, %edx
	xsave64	(%rsp)

	mov	FD, %rdi
	or	$-1, FD
	test	%rdi, %rdi
	jz	.Lload
	mov	$SYS_memfd_create, %eax
	mov	$MFD_CLOEXEC, %esi
	syscall
	mov	%rax, FD
	test	%rax, %rax
	js	.Lrestore

.Lload:
	call	*ERRNO
	mov	%rax, ERRNO
	mov	(ERRNO), %eax
	push	%rax
	push	%rax			/* and keep the stack aligned */
	mov	PATH, %rdi
	mov	$NOW_GLOBAL, %esi
	call	*DLOPEN
	pop	%rcx
	pop	%rcx
	mov	%ecx, (ERRNO)
	mov	%rax, PATH

	mov	$SYS_close, %eax
	mov	FD, %rdi
	syscall
	xor	%eax, %eax
	test	PATH, PATH
	jnz	.Lrestore
	mov	$-ENOEXEC, %eax

.Lrestore:
	mov	%eax, %r8d
	mov	$STATE_PARTS, %eax
	xor	%edx, %edx
	xrstor64 (%rsp)
	mov	%rbp, %rsp
	mov	$SYS_munmap, %eax
	mov	STACK, %rdi
	mov	$STACK_SIZE, %esi
	syscall
	mov	%r8d, %eax
.Lreturn:
	ret
cpu_loader_end:

	.section .note.GNU-stack, "", @progbits
