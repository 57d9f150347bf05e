/*
 * The trampolines of hooks, all from one macro; hook/frame.h gives their duties.
 *
 * fast        saves the integer argument registers.
 * sse, avx,   also save %r11, errno and %xmm0-7. Loading a whole %ymm or %zmm would slow the
 * avx512      program's SSE code on some CPUs, so these check that the upper parts are zero.
 * full        saves everything with xsave. The others hand over to it whatever is unusual: wide
 *             vectors, x87 results, a misaligned stack, a chain that has just changed.
 */
#include "abi/hook_code.h"
#include "arch_edge.h"
#include "arch_hook.h"
#include "arch_site.h"
#include "grace/thread.h"
#include "hook/chain.h"
#include "site/site.h"

#define DW_EH_PE_pcrel_sdata4	0x1b
#define ENTRY			0
#define EXIT			1	/* LATENT_FRAME_EXIT */
#define X86_JUMP		0xe9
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

/* These two go through %rax, which halves the size of their code. */
.macro SAVE_XMM move, frame
	lea	FRAME_VECTORS(\frame), %rax
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	\move	%xmm\n, 16 * \n(%rax)
	.endr
.endm

.macro LOAD_XMM move, frame
	lea	FRAME_VECTORS(\frame), %rax
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	\move	16 * \n(%rax), %xmm\n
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

/*
 * The pattern of a site's own code (hook/code.h), which is never run here. It is a stub and an entry
 * trampoline in one, for the usual call alone. abi/hook_code.h says how it is unwound.
 */

/* The instruction before this ends in a blank. They are listed after the pattern. */
.macro BLANK kind, name
.Lblank\@:
	.subsection 1
	.short	\kind, .Lblank\@ - \name
	.subsection 0
.endm

.macro REGISTER_AT move, register, index
	.ifc \move, SAVE
	mov	%\register, FRAME_REGISTERS + 8 * \index(%rsp)
	.else
	mov	FRAME_REGISTERS + 8 * \index(%rsp), %\register
	.endif
.endm

/* The registers that the code changes before it knows that the call is a usual one. */
.macro SCRATCH move
	REGISTER_AT \move, rsi, 1
	REGISTER_AT \move, rdx, 2
	REGISTER_AT \move, rcx, 3
	REGISTER_AT \move, rax, 6
.endm

.macro PATTERN name, kind, form
	.section .data.rel.ro.\name, "aw"
	.globl	\name
	.hidden	\name
	.balign	8
\name:
	sub	$FRAME_SIZE, %rsp
	SCRATCH	SAVE
	mov	.L\name\()_site(%rip), %rax
	mov	%rax, FRAME_SITE(%rsp)
	mov	0(%rip), %rcx
	BLANK	HOOK_BLANK_CHAIN, \name
	test	%rcx, %rcx
	jz	.L\name\()_decline

	/* The stack is aligned, the thread has no section open, and its list of cleanups is empty. */
	mov	%fs:0, %rsi
	BLANK	HOOK_BLANK_THREAD, \name
	test	%rsi, %rsi
	jz	.L\name\()_decline
	mov	%esp, %edx
	and	$15, %edx
	or	GRACE_GUARDED(%rsi), %rdx
	or	%fs:0, %rdx
	BLANK	HOOK_BLANK_CLEANUPS, \name
	jnz	.L\name\()_decline
	SAVE_\kind .L\name\()_decline

	/* Open a guarded section on the chain, as a trampoline does. %rdx is 0. */
	mov	.L\name\()_abandon(%rip), %rax
	mov	%rax, GUARD_ROUTINE(%rsp)
	mov	%rdx, GUARD_PREVIOUS(%rsp)
	mov	%rsp, %fs:0
	BLANK	HOOK_BLANK_CLEANUPS, \name
	mov	%rcx, GRACE_GUARDED(%rsi)
	cmp	0(%rip), %rcx
	BLANK	HOOK_BLANK_CHAIN, \name
	jne	.L\name\()_retreat

	REGISTER_AT SAVE, rdi, 0
	REGISTER_AT SAVE, r8, 4
	REGISTER_AT SAVE, r9, 5
	REGISTER_AT SAVE, r10, 7
	.if \form == FORM_FAST
	mov	%edx, FRAME_STATE(%rsp)
	.else
	movl	$(\form << 16), FRAME_STATE(%rsp)
	mov	%r11, FRAME_SIZE + SAVED_R11(%rsp)
	mov	%fs:0, %eax
	BLANK	HOOK_BLANK_ERRNO, \name
	mov	%eax, FRAME_ERRNO(%rsp)
	.endif
	mov	%rsp, %rdi
	mov	CHAIN_DATA(%rcx), %rsi
	call	*CHAIN_CALL(%rcx)

	mov	%fs:0, %rax
	BLANK	HOOK_BLANK_THREAD, \name
	xor	%edx, %edx
	mov	%rdx, GRACE_GUARDED(%rax)
	mov	%rdx, %fs:0
	BLANK	HOOK_BLANK_CLEANUPS, \name
	cmp	%dl, FRAME_STATE(%rsp)
	jne	.L\name\()_divert
	.if \form != FORM_FAST
	mov	FRAME_ERRNO(%rsp), %eax
	mov	%eax, %fs:0
	BLANK	HOOK_BLANK_ERRNO, \name
	mov	FRAME_SIZE + SAVED_R11(%rsp), %r11
	.endif
	LOAD_\kind
	LOAD_REGISTERS %rsp
	add	$FRAME_SIZE, %rsp
	.byte	X86_JUMP
	.long	0
	BLANK	HOOK_BLANK_BODY, \name

	/* The library does the rest, in the same frame. */
.L\name\()_decline:
	jmp	*.L\name\()_routines(%rip)
.L\name\()_retreat:
	jmp	*.L\name\()_routines + 8(%rip)
.L\name\()_divert:
	jmp	*.L\name\()_routines + 16(%rip)

	.balign	8, 0xcc
.L\name\()_routines:
	.quad	.Ldecline, hook_code_retreat, .Lhook_entry_\kind\()_divert
.L\name\()_abandon:
	.quad	grace_abandon
.L\name\()_site:
	.quad	0
	BLANK	HOOK_BLANK_SITE, \name
	.org	\name + HOOK_CODE_SIZE, 0xcc
	BLANK	HOOK_BLANK_NONE, \name
.endm

PATTERN hook_code_fast,		fast,	FORM_FAST
PATTERN hook_code_sse,		sse,	FORM_SAFE
PATTERN hook_code_avx,		avx,	FORM_SAFE
PATTERN hook_code_avx512,	avx512,	FORM_SAFE

/* Takes back what a site's own code has done, and goes on as the site's stub does. */
BEGIN hook_code_retreat
	.cfi_personality DW_EH_PE_pcrel_sdata4, grace_personality
	.cfi_adjust_cfa_offset FRAME_SIZE
	movq	$0, GRACE_GUARDED(%rsi)
	mov	hook_cleanups_offset(%rip), %rdx
	movq	$0, %fs:(%rdx)
.Ldecline:
	mov	%r11, FRAME_SIZE + SAVED_R11(%rsp)
	mov	FRAME_SITE(%rsp), %r11
	SCRATCH	LOAD
	add	$FRAME_SIZE, %rsp
	.cfi_adjust_cfa_offset -FRAME_SIZE
	jmp	*SITE_OPS(%r11)
END hook_code_retreat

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
