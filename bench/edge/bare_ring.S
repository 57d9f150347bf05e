/*
 * The least that a compiled-in tracer can do. gcc calls this at each entry and exit, and it puts an
 * address and a timestamp in the thread's ring. It takes no care of signals, and needs -no-pie.
 */
#define RING_SIZE	(256 << 10)
#define EVENT_SIZE	16

	.section .tbss, "awT", @nobits
	.balign	EVENT_SIZE
head:	.zero	EVENT_SIZE
ring:	.zero	RING_SIZE

	.text
	.globl	__fentry__, __return__
__fentry__:
__return__:
	mov	%rax, -8(%rsp)
	mov	%rdx, -16(%rsp)
	mov	%fs:head@tpoff, %r11d
	mov	(%rsp), %rax
	mov	%rax, %fs:ring@tpoff(%r11)
	rdtsc
	mov	%eax, %fs:ring@tpoff + 8(%r11)
	mov	%edx, %fs:ring@tpoff + 12(%r11)
	add	$EVENT_SIZE, %r11d
	and	$(RING_SIZE - 1), %r11d
	mov	%r11d, %fs:head@tpoff
	mov	-8(%rsp), %rax
	mov	-16(%rsp), %rdx
	ret

	.section .note.GNU-stack, "", @progbits
