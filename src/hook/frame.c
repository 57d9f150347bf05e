/* What a callback can learn about a call, and do to it. */
#include "hook/frame.h"

#include "base/forward.h"
#include "base/string.h"
#include "edge/edge.h"

unsigned int latent_frame_flags(const struct latent_frame *frame)
{
	FORWARD(latent_frame_flags, frame);
	return frame->flags;
}

void *latent_frame_function(const struct latent_frame *frame)
{
	FORWARD(latent_frame_function, frame);
	uintptr_t site = site_address(frame->site), lead = frame->site->lead;

	return (void *)(lead ? site - lead : arch_hook_function(site));
}

void *latent_frame_caller(const struct latent_frame *frame)
{
	FORWARD(latent_frame_caller, frame);
	return (void *)edge_caller(frame->return_address);
}

uintptr_t latent_frame_stack(const struct latent_frame *frame)
{
	FORWARD(latent_frame_stack, frame);
	return arch_hook_stack(frame);
}

void *latent_frame_original(const struct latent_frame *frame)
{
	FORWARD(latent_frame_original, frame);
	return arch_hook_original(frame->site);
}

int latent_frame_errno(const struct latent_frame *frame)
{
	FORWARD(latent_frame_errno, frame);
	return frame->form == FORM_FAST ? errno : frame->saved_errno;
}

int latent_frame_set_errno(struct latent_frame *frame, int value)
{
	FORWARD(latent_frame_set_errno, frame, value);
	frame->saved_errno = value;
	errno = value;
	return 0;
}

static void clear_results(struct latent_frame *frame)
{
	bytes_fill(frame->results, 0, sizeof(frame->results));
	bytes_fill(frame->float_results, 0, sizeof(frame->float_results));
	frame->results_used = 0;
}

static void *result_slot(struct latent_frame *frame, enum latent_slot kind, unsigned int index)
{
	if (frame->flags & LATENT_FRAME_TAIL_CALL)
		return NULL;
	if (!(frame->flags & LATENT_FRAME_EXIT) && !(frame->diverted & DIVERT_RESULTS)) {
		clear_results(frame);
		frame->diverted |= DIVERT_RESULTS;
	}
	return arch_hook_slot(frame, kind, index);
}

void *latent_frame_slot(struct latent_frame *frame, enum latent_slot kind, unsigned int index)
{
	FORWARD(latent_frame_slot, frame, kind, index);
	if (frame->form == FORM_FAST &&
	    (kind == LATENT_SLOT_FLOAT_ARG || kind == LATENT_SLOT_FLOAT_RESULT))
		return NULL;
	if (kind == LATENT_SLOT_RESULT || kind == LATENT_SLOT_FLOAT_RESULT)
		return result_slot(frame, kind, index);
	return frame->flags & LATENT_FRAME_EXIT ? NULL : arch_hook_slot(frame, kind, index);
}

static int decide(struct latent_frame *frame, uint8_t decision)
{
	if (frame->flags & LATENT_FRAME_EXIT)
		return -EINVAL;
	if (frame->diverted & (DIVERT_RETURN | DIVERT_REDIRECT))
		return -EALREADY;
	frame->diverted |= decision;
	return 0;
}

int latent_frame_return(struct latent_frame *frame, uintptr_t value)
{
	FORWARD(latent_frame_return, frame, value);
	int error = decide(frame, DIVERT_RETURN);
	uintptr_t *result = error ? NULL : result_slot(frame, LATENT_SLOT_RESULT, 0);

	if (result)
		*result = value;
	return error;
}

int latent_frame_redirect(struct latent_frame *frame, void *replacement)
{
	FORWARD(latent_frame_redirect, frame, replacement);
	int error = replacement ? decide(frame, DIVERT_REDIRECT) : -EINVAL;

	if (!error)
		frame->replacement = (uintptr_t)replacement;
	return error;
}

void hook_divert(struct latent_frame *frame)
{
	site_routine *routine = frame->site->next;

	if (frame->diverted & DIVERT_RETURN) {
		arch_hook_load_results(frame);
		routine = arch_hook_return;
	} else if (frame->diverted & DIVERT_REDIRECT) {
		routine = arch_hook_replace;
	}
	frame->routine = (uintptr_t)routine;
	if (!(frame->diverted & DIVERT_THUNK))
		frame->thunk = 0;
}
