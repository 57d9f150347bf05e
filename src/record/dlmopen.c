/*
 * A library in another namespace cannot find our __gmon_start__. But whenever its lists change, the
 * loader calls an empty function for debuggers to stop in. That is made to jump here.
 */
#include "record/dlmopen.h"

#include <errno.h>

#include "arch_loader.h"
#include "base/string.h"
#include "text/code.h"
#include "text/text.h"

static uint8_t *patched; /* or NULL */
static uint8_t original[ARCH_BRANCH_SIZE], jump[ARCH_BRANCH_SIZE];

/* Not every CPU lets a return be replaced while another thread may run it. */
static int change(uint8_t *place, const uint8_t *old, const uint8_t *new, bool alone)
{
	struct text_batch batch;

	alone = alone || text_never_threaded() || text_only_thread();
	text_batch_init(&batch, TEXT_NOWAIT | (alone ? TEXT_QUIESCENT : 0));
	text_batch_queue(&batch, place, old, new, ARCH_BRANCH_SIZE);
	return text_batch_commit(&batch);
}

/* A thread may be on its way through the stub at any time, so it is never freed. */
static int make_jump(uint8_t *place)
{
	static uint8_t *stub;
	uint8_t code[ARCH_FAR_JUMP_SIZE];

	if (arch_make_jump(jump, place, (const void *)module_loader_changed))
		return 0;
	stub = stub ?: code_alloc(place, sizeof(code));
	if (!stub || !arch_make_jump(jump, place, stub))
		return -ENOMEM;
	arch_make_far_jump(code, module_loader_changed);
	return code_map(stub, code, sizeof(code));
}

int dlmopen_watch(const struct module *module)
{
	uint8_t *place;
	int error;

	/* A copy of the library inside a namespace minds only that one. */
	if (patched || !module_first()->executable || !_r_debug.r_brk ||
	    !module_imports(module, "dlmopen"))
		return 0;
	place = arch_room_in_empty_function((uint8_t *)_r_debug.r_brk);
	if (!place)
		return -EILSEQ;
	bytes_copy(original, place, sizeof(original));
	/* A module is fresh only while no other thread can be in the loader. */
	error = make_jump(place) ?: change(place, original, jump, module->fresh);
	patched = error ? NULL : place;
	return error == -ENOTSUP ? -EBUSY : error;
}

/* If it cannot be undone, the jump does no harm. */
int dlmopen_unwatch(void)
{
	int error = patched ? change(patched, jump, original, false) : 0;

	if (!error)
		patched = NULL;
	return error == -EBUSY ? error : 0;
}
