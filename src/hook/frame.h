/*
 * A call in progress, as a trampoline saved it.
 *
 * A CPU's arch_hook.h defines struct latent_frame, with at least these members:
 *
 *	uint8_t diverted        not 0: call hook_divert() after the callbacks. Starts at 0.
 *	uint8_t flags           LATENT_FRAME_*. Starts at 0 on entry, LATENT_FRAME_EXIT on exit.
 *	uint8_t form            the trampoline's
 *	int saved_errno         unless the form is fast
 *	struct site *site
 *	uintptr_t return_address            put back where the function expects it
 *	uintptr_t replacement, routine, thunk       not initialised; see hook_divert()
 *	results[], float_results[], results_used    for an early return; see DIVERT_RESULTS
 *
 * An entry trampoline saves what its form says, opens a guarded section (grace/thread.h) on
 * site->hooks, checks that the site still has that chain and that its own form will do, and calls
 * chain->call(frame, chain->data). Then it goes on to site->next. Where there is no chain, or a
 * section is open already, it only does the last. An exit trampoline calls hook_leave() likewise.
 */
#ifndef HOOK_FRAME_H
#define HOOK_FRAME_H

#include <latent/hook.h>

#include "arch_hook.h"
#include "hook/chain.h"
#include "site/site.h"

/* Bits of frame->diverted. */
enum {
	DIVERT_THUNK = 1,
	DIVERT_RETURN = 2,
	DIVERT_REDIRECT = 4,
	DIVERT_RESULTS = 8, /* the entry's result slots have been initialised */
};

/* A chain's call: the first for several hooks without exit callbacks, the second for any with. */
void hook_enter(struct latent_frame *frame, void *chain);
void hook_enter_for_exit(struct latent_frame *frame, void *chain);

void hook_leave(struct latent_frame *frame, void *chain);

/*
 * Sets frame->routine, a site routine for the trampoline to go on to. If frame->thunk is not 0 it
 * enters that edge on the way; a thunk that makes a call calls arch_hook_resume, which goes on.
 */
void hook_divert(struct latent_frame *frame);

/*
 * What each CPU provides. An exit trampoline finds its site from the edge, and arch_hook.h has
 * three inline functions for that: arch_hook_tag() gives the tag for a site's edges, or 0 if none
 * will do; arch_hook_bind() stores whatever else is needed before the tag is set; arch_hook_site()
 * reads both.
 */

/* Chooses the trampolines for this machine. Returns 0 or a negative errno. */
int arch_hook_start(void);
site_routine *arch_hook_entry(unsigned form);

/* Encodes, into @bytes, the shortcut's code. Only a CPU whose modules have room for it is asked. */
void arch_hook_code(uint8_t *bytes, const struct site_shortcut *shortcut);

site_routine arch_hook_exit;    /* an edge's exit routine */
site_routine arch_hook_resume;  /* an edge's target */
site_routine arch_hook_replace; /* goes to frame->replacement as if it had been called */
site_routine arch_hook_return;  /* returns to the caller */

/* As latent_frame_original(). */
void *arch_hook_original(const struct site *site);

/* As latent_frame_slot(), once the generic rules have been checked. */
void *arch_hook_slot(struct latent_frame *frame, enum latent_slot kind, unsigned index);

/* Moves the result slots of an entry to where the caller will look. */
void arch_hook_load_results(struct latent_frame *frame);

/* The caller's stack pointer before the call; and the one that the site had. */
uintptr_t arch_hook_stack(const struct latent_frame *frame);
uintptr_t arch_hook_site_stack(const struct latent_frame *frame);

/* The first instruction of the function whose site is at @site, as far as the code tells. */
uintptr_t arch_hook_function(uintptr_t site);

/* Whether a function that starts at @function, shortly before @site, has that for its site. */
bool arch_hook_leads_to(uintptr_t function, uintptr_t site);

/*
 * Read at most @room bytes at @code as a jump, and return 0 if they are none. The first gives the
 * target of a direct jump; the second, the word through which a PLT entry or its like jumps.
 */
uintptr_t arch_hook_jump_target(uintptr_t code, size_t room);
uintptr_t arch_hook_jump_slot(uintptr_t code, size_t room);
/* Whether the function's body from @start to @end, in the segment @text, reads its return address.
 */
bool arch_hook_reads_return_address(const uint8_t *text, size_t size, size_t start, size_t end);

#endif
