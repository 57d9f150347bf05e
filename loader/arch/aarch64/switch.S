#include "abi/loader.h"

/* What is kept at the top of the stack. The thread's way home restores the scalable registers. */
#define STATE_SIZE	1024
#define GENERAL		0
#define OLD_SP		96
#define VECTORS		112
#define SETUP_ROOM	1024

.macro FIND_STATE
	adrp	x9, setup
	add	x9, x9, :lo12:setup
	sub	x9, x9, #STATE_SIZE
.endm

.macro FOR_GENERAL move
	\move	x19, x20, [x9, #GENERAL]
	\move	x21, x22, [x9, #GENERAL + 16]
	\move	x23, x24, [x9, #GENERAL + 32]
	\move	x25, x26, [x9, #GENERAL + 48]
	\move	x27, x28, [x9, #GENERAL + 64]
	\move	x29, x30, [x9, #GENERAL + 80]
.endm

.macro FOR_VECTORS move
	add	x10, x9, #VECTORS
	\move	{ v0.2d - v3.2d }, [x10], #64
	\move	{ v4.2d - v7.2d }, [x10], #64
	\move	{ v8.2d - v11.2d }, [x10], #64
	\move	{ v12.2d - v15.2d }, [x10], #64
	\move	{ v16.2d - v19.2d }, [x10], #64
	\move	{ v20.2d - v23.2d }, [x10], #64
	\move	{ v24.2d - v27.2d }, [x10], #64
	\move	{ v28.2d - v31.2d }, [x10], #64
.endm

	.arch	armv8-a			/* with the vectors, which the C files may not touch */

	.section .bss.memory, "aw", %nobits
	.globl	setup
	.skip	LOADER_STACK_SIZE
setup:
	.skip	SETUP_ROOM

	.section .text.give_up, "ax"
	FIND_STATE
	mov	sp, x9
	bl	loader_give_up
	b	.Lswitch_back

	.text
	.globl	loader_switch, thread_pointer, thread_tls_table
	.balign	4
loader_switch:
	FIND_STATE
	FOR_GENERAL stp
	FOR_VECTORS st1
	mov	x10, sp
	mrs	x11, fpsr
	stp	x10, x11, [x9, #OLD_SP]
	mov	sp, x9
	bl	loader_step
.Lswitch_back:
	FIND_STATE
	FOR_GENERAL ldp
	FOR_VECTORS ld1
	ldp	x10, x11, [x9, #OLD_SP]
	msr	fpsr, x11
	mov	sp, x10
	ret

/* The control block begins with the pointer to the table. */
thread_pointer:
thread_tls_table:
	mrs	x0, tpidr_el0
	ret

	.section .note.GNU-stack, "", %progbits
