/* This is copied into a process that does not have the runtime; see cpu.h. */
#include <asm-generic/errno-base.h>
#include <sys/syscall.h>

#define STACK_SIZE	(1 << 20)
#define STATE_SIZE	(32 * 16)
#define READ_WRITE	3
#define PRIVATE_ANONYMOUS 0x22
#define MFD_CLOEXEC	1
#define NOW_GLOBAL	0x102		/* global, so that later modules find __gmon_start__ */

#define PATH	x19
#define DLOPEN	x20
#define ERRNO	x21
#define FD	x22
#define STACK	x23
#define OLD_SP	x24
#define RETURN	x25
#define STATUS	x26
#define OLD_ERRNO w27
#define RESULT	x28

.macro SYSCALL number
	mov	x8, #\number
	svc	#0
.endm

.macro FOR_VECTORS move
	mov	x0, sp
	\move	{ v0.2d - v3.2d }, [x0], #64
	\move	{ v4.2d - v7.2d }, [x0], #64
	\move	{ v8.2d - v11.2d }, [x0], #64
	\move	{ v12.2d - v15.2d }, [x0], #64
	\move	{ v16.2d - v19.2d }, [x0], #64
	\move	{ v20.2d - v23.2d }, [x0], #64
	\move	{ v24.2d - v27.2d }, [x0], #64
	\move	{ v28.2d - v31.2d }, [x0], #64
.endm

	.section .rodata
	.globl	cpu_loader, cpu_loader_end
	.balign	4
cpu_loader:
	/* The way home restores every general register, and the scalable ones. */
	hint	#34			/* bti c */
	mov	OLD_SP, sp
	mov	RETURN, x30
	mov	PATH, x0
	mov	DLOPEN, x1
	mov	ERRNO, x2
	mov	FD, x3

	mov	x0, #0
	mov	x1, #STACK_SIZE
	mov	x2, #READ_WRITE
	mov	x3, #PRIVATE_ANONYMOUS
	mov	x4, #-1
	mov	x5, #0
	SYSCALL	SYS_mmap
	tbnz	x0, #63, .Lreturn
	mov	STACK, x0
	add	x0, x0, #STACK_SIZE
	sub	sp, x0, #STATE_SIZE
	FOR_VECTORS st1
	mrs	STATUS, fpsr

	mov	x0, FD
	mov	FD, #-1
	cbz	x0, .Lload
	mov	x1, #MFD_CLOEXEC
	SYSCALL	SYS_memfd_create
	mov	FD, x0
	mov	RESULT, x0
	tbnz	x0, #63, .Lrestore

.Lload:
	blr	ERRNO
	mov	ERRNO, x0
	ldr	OLD_ERRNO, [ERRNO]
	mov	x0, PATH
	mov	x1, #NOW_GLOBAL
	blr	DLOPEN
	str	OLD_ERRNO, [ERRNO]
	cmp	x0, #0
	mov	RESULT, #-ENOEXEC
	csel	RESULT, xzr, RESULT, ne
	mov	x0, FD
	SYSCALL	SYS_close

.Lrestore:
	msr	fpsr, STATUS
	FOR_VECTORS ld1
	mov	sp, OLD_SP
	mov	x0, STACK
	mov	x1, #STACK_SIZE
	SYSCALL	SYS_munmap
	mov	x0, RESULT
.Lreturn:
	ret	RETURN
cpu_loader_end:

	.section .note.GNU-stack, "", @progbits
