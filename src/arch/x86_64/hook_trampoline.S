/*
 * The trampolines of hooks, all from one macro; hook/frame.h gives their duties.
 *
 * fast        saves the integer argument registers.
 * sse, avx,   also save %r11, errno and %xmm0-7. Loading a whole %ymm or %zmm would slow the
 * avx512      program's SSE code on some CPUs, so these check that the upper parts are zero.
 * full        saves everything with xsave. The others hand over to it whatever is unusual: wide
 *             vectors, x87 results, a misaligned stack, a chain that has just changed.
 */
#include "arch_edge.h"
#include "arch_hook.h"
#include "arch_site.h"
#include "grace/thread.h"
#include "hook/chain.h"
#include "site/site.h"

#define DW_EH_PE_pcrel_sdata4	0x1b
#define ENTRY			0
#define EXIT			1	/* LATENT_FRAME_EXIT */
#define X87_TOP			0x3800
#define TERNARY_OR		0xfe
#define XSAVE_HEADER		512
#define UPPER_LANES		0xfff0

#define GUARD_ROUTINE		(FRAME_GUARD + GRACE_GUARD_ROUTINE)
#define GUARD_PREVIOUS		(FRAME_GUARD + GRACE_GUARD_PREVIOUS)

.macro SAVE_REGISTERS frame
	.set .Lat, FRAME_REGISTERS
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
	mov	%\register, .Lat(\frame)
	.set .Lat, .Lat + 8
	.endr
	mov	%r11, FRAME_SITE(\frame)
.endm

.macro LOAD_REGISTERS frame
	.set .Lat, FRAME_REGISTERS
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
	mov	.Lat(\frame), %\register
	.set .Lat, .Lat + 8
	.endr
.endm

.macro SAVE_XMM move, frame
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	\move	%xmm\n, FRAME_VECTORS + 16 * \n(\frame)
	.endr
.endm

.macro LOAD_XMM move, frame
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	\move	FRAME_VECTORS + 16 * \n(\frame), %xmm\n
	.endr
.endm

/* Each SAVE may change %rax, %rdx and %rsi, and jumps to \unusual if it will not do. */

.macro SAVE_fast unusual
.endm

.macro LOAD_fast
.endm

.macro SAVE_sse unusual
	SAVE_XMM movaps, %rsp
.endm

.macro LOAD_sse
	LOAD_XMM movaps, %rsp
.endm

.macro SAVE_avx unusual
	vorps	%ymm0, %ymm1, %ymm8
	.irp n, 2, 3, 4, 5, 6, 7
	vorps	%ymm\n, %ymm8, %ymm8
	.endr
	vextractf128 $1, %ymm8, %xmm8
	vptest	%xmm8, %xmm8
	jnz	\unusual
	vzeroupper
	SAVE_XMM vmovaps, %rsp
.endm

.macro LOAD_avx
	LOAD_XMM vmovaps, %rsp
.endm

/* %zmm16 and %k1 carry no arguments, and writing them leaves SSE code at full speed. */
.macro SAVE_avx512 unusual
	vpord	%zmm0, %zmm1, %zmm16
	vpternlogd $TERNARY_OR, %zmm2, %zmm3, %zmm16
	vpternlogd $TERNARY_OR, %zmm4, %zmm5, %zmm16
	vpternlogd $TERNARY_OR, %zmm6, %zmm7, %zmm16
	vptestmd %zmm16, %zmm16, %k1
	kmovw	%k1, %eax
	test	$UPPER_LANES, %eax
	jnz	\unusual
	SAVE_XMM vmovaps, %rsp
.endm

.macro LOAD_avx512
	LOAD_XMM vmovaps, %rsp
.endm

/* The area is at %rsp. xsave writes only part of its header, and xrstor checks the rest. */
.macro SAVE_full unusual
	SAVE_XMM movups, %rbp
	mov	hook_xsave_mask(%rip), %eax
	test	%eax, %eax
	jnz	1f
	fxsave64 (%rsp)
	jmp	2f
1:	xor	%edx, %edx
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	mov	%rdx, XSAVE_HEADER + 8 * \n(%rsp)
	.endr
	xsave64	(%rsp)
2:	emms				/* the callback expects an empty x87 stack */
.endm

/* The frame's copies come last, as the callback may have changed them. movups keeps upper parts. */
.macro LOAD_full
	mov	hook_xsave_mask(%rip), %eax
	test	%eax, %eax
	jnz	1f
	fxrstor64 (%rsp)
	jmp	2f
1:	xor	%edx, %edx
	xrstor64 (%rsp)
2:	LOAD_XMM movups, %rbp
.endm

/* Makes the frame. Only the full form needs a register for it, to align the stack beneath. */
.macro OPEN_FRAME form
	sub	$FRAME_SIZE, %rsp
	.cfi_adjust_cfa_offset FRAME_SIZE
	.if \form == FORM_FULL
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	lea	8(%rsp), %rbp
	.cfi_def_cfa %rbp, FRAME_SIZE + 8
	sub	hook_xsave_size(%rip), %rsp
	and	$-64, %rsp
	.endif
.endm

/* Leaves everything as it was at the start. A .cfi_restore_state follows the jump that comes next. */
.macro CLOSE_FRAME form, frame
	LOAD_REGISTERS \frame
	.cfi_remember_state
	.if \form == FORM_FULL
	mov	%rbp, %rsp
	.cfi_def_cfa_register %rsp
	mov	-8(%rsp), %rbp
	.cfi_restore %rbp
	.endif
	add	$FRAME_SIZE, %rsp
	.cfi_adjust_cfa_offset -FRAME_SIZE
.endm

.macro LOAD_THREAD
	mov	latent_grace_self@gottpoff(%rip), %rax
	mov	%fs:(%rax), %rax
.endm

/*
 * The list of cleanups is nearly always empty. Storing a constant then, rather than what was
 * loaded on the way in, keeps one call from waiting for the one before.
 */
.macro END_SECTION name, frame
	LOAD_THREAD
	movq	$0, GRACE_GUARDED(%rax)
	mov	hook_cleanups_offset(%rip), %rdx
	cmpq	$0, GUARD_PREVIOUS(\frame)
	jne	.L\name\()_relink
	movq	$0, %fs:(%rdx)
.L\name\()_ended:
.endm

.macro LOAD_STATE kind, form, frame
	.if \form != FORM_FAST
	mov	hook_errno_offset(%rip), %rax
	mov	FRAME_ERRNO(\frame), %edx
	mov	%edx, %fs:(%rax)
	.endif
	LOAD_\kind
	mov	FRAME_SITE(\frame), %r11
.endm

.macro PASS_ON side
	.if \side == EXIT
	mov	SAVED_R11(%rsp), %r11
	ret
	.else
	jmp	*SITE_NEXT(%r11)
	.endif
	.cfi_restore_state
.endm

.macro TRAMPOLINE name, side, kind, form, frame, full
BEGIN \name
	.cfi_personality DW_EH_PE_pcrel_sdata4, grace_personality
	OPEN_FRAME \form
	SAVE_REGISTERS \frame
	.if \form != FORM_FULL
	test	$15, %spl
	jnz	.L\name\()_hand_over
	.endif

	/* Open a guarded section on the site's chain. */
	LOAD_THREAD
	test	%rax, %rax
	jz	.L\name\()_no_room
	cmpq	$0, GRACE_GUARDED(%rax)
	jne	.L\name\()_no_room
	mov	SITE_HOOKS(%r11), %rcx
	test	%rcx, %rcx
	jz	.L\name\()_pass
	mov	hook_cleanups_offset(%rip), %rdx
	lea	grace_abandon(%rip), %rsi
	mov	%rsi, GUARD_ROUTINE(\frame)
	mov	%fs:(%rdx), %rsi
	mov	%rsi, GUARD_PREVIOUS(\frame)
	mov	\frame, %fs:(%rdx)
	mov	%rcx, GRACE_GUARDED(%rax)

	/* If the site still has the chain, whoever takes it away will see the mark. */
	cmp	SITE_HOOKS(%r11), %rcx
	jne	.L\name\()_unusual
	.if \form != FORM_FULL
	cmpb	$\form, CHAIN_FORM(%rcx)
	ja	.L\name\()_unusual
	.if \side == EXIT
	fnstsw	%ax
	test	$X87_TOP, %eax
	jnz	.L\name\()_unusual
	.endif
	.endif

	SAVE_\kind .L\name\()_unusual
	.if \form != FORM_FAST
	mov	hook_errno_offset(%rip), %rax
	mov	%fs:(%rax), %eax
	mov	%eax, FRAME_ERRNO(\frame)
	.endif
	movl	$(\side << 8 | \form << 16), FRAME_STATE(\frame)
	mov	\frame, %rdi
	.if \side == EXIT
	mov	%rcx, %rsi
	call	hook_leave
	.else
	mov	CHAIN_DATA(%rcx), %rsi
	call	*CHAIN_CALL(%rcx)
	.endif
	END_SECTION \name, \frame

	.if \side == ENTRY
	cmpb	$0, FRAME_STATE(\frame)
	jne	.L\name\()_divert
	LOAD_STATE \kind, \form, \frame
	/* With no recorder, go straight to the body. */
	lea	site_resume(%rip), %rax
	cmp	SITE_NEXT(%r11), %rax
	jne	.L\name\()_pass
	.if \form == FORM_FAST
	CLOSE_FRAME \form, \frame
	jmp	*SITE_BODY(%r11)
	.else
	mov	SITE_BODY(%r11), %rax
	mov	%rax, FRAME_SIZE + HOOK_ROUTINE(\frame)
	CLOSE_FRAME \form, \frame
	mov	SAVED_R11(%rsp), %r11
	jmp	*HOOK_ROUTINE(%rsp)
	.endif
	.cfi_restore_state

.L\name\()_divert:
	mov	\frame, %rdi
	call	hook_divert
	LOAD_STATE \kind, \form, \frame
	CLOSE_FRAME \form, \frame
	cmpq	$0, HOOK_THUNK(%rsp)
	je	arch_hook_resume
	EDGE_ENTER HOOK_THUNK
	.cfi_restore_state
	.else
	LOAD_STATE \kind, \form, \frame
	.endif

.L\name\()_pass:
	CLOSE_FRAME \form, \frame
	PASS_ON	\side

.L\name\()_relink:
	mov	GUARD_PREVIOUS(\frame), %rsi
	mov	%rsi, %fs:(%rdx)
	jmp	.L\name\()_ended

.L\name\()_no_room:
	call	grace_make_room
	mov	FRAME_SITE(\frame), %r11
	test	%al, %al
	jz	.L\name\()_pass
	CLOSE_FRAME \form, \frame
	jmp	\name
	.cfi_restore_state

.L\name\()_unusual:
	LOAD_THREAD
	movq	$0, GRACE_GUARDED(%rax)
	mov	hook_cleanups_offset(%rip), %rdx
	mov	GUARD_PREVIOUS(\frame), %rsi
	mov	%rsi, %fs:(%rdx)
.L\name\()_hand_over:
	CLOSE_FRAME \form, \frame
	jmp	\full
	.cfi_restore_state
END \name
.endm

TRAMPOLINE hook_entry_fast,	ENTRY, fast,	FORM_FAST, %rsp, hook_entry_full
TRAMPOLINE hook_entry_sse,	ENTRY, sse,	FORM_SAFE, %rsp, hook_entry_full
TRAMPOLINE hook_entry_avx,	ENTRY, avx,	FORM_SAFE, %rsp, hook_entry_full
TRAMPOLINE hook_entry_avx512,	ENTRY, avx512,	FORM_SAFE, %rsp, hook_entry_full
TRAMPOLINE hook_entry_full,	ENTRY, full,	FORM_FULL, %rbp, hook_entry_full
TRAMPOLINE hook_exit_sse,	EXIT,  sse,	FORM_SAFE, %rsp, hook_exit_full
TRAMPOLINE hook_exit_avx,	EXIT,  avx,	FORM_SAFE, %rsp, hook_exit_full
TRAMPOLINE hook_exit_avx512,	EXIT,  avx512,	FORM_SAFE, %rsp, hook_exit_full
TRAMPOLINE hook_exit_full,	EXIT,  full,	FORM_FULL, %rbp, hook_exit_full

/* Finds the edge's site, and goes on as a stub does. */
#define SAVED_RAX (-16)
BEGIN arch_hook_exit
	mov	%rax, SAVED_RAX(%rsp)
	mov	EXIT_EDGE(%rsp), %eax
	mov	%r11, SAVED_R11(%rsp)
	EDGE_BY_NUMBER %rax, %r11
	movslq	EDGE_TAG(%r11), %rax
	mov	EDGE_BODY(%r11), %r11
	and	$-8, %r11
	lea	(%r11, %rax, 8), %r11
	test	%rax, %rax
	mov	SAVED_RAX(%rsp), %rax
	jz	arch_hook_return	/* the function has been unloaded */
	jmp	*hook_exit_safe(%rip)
END arch_hook_exit

BEGIN arch_hook_resume
	jmp	*HOOK_ROUTINE(%rsp)
END arch_hook_resume

BEGIN arch_hook_replace
	mov	SAVED_R11(%rsp), %r11
	jmp	*HOOK_REPLACEMENT(%rsp)
END arch_hook_replace

BEGIN arch_hook_return
	mov	SAVED_R11(%rsp), %r11
	ret
END arch_hook_return

	.section .note.GNU-stack, "", @progbits
