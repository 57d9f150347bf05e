/* Starts the library, and decides which copy of it acts. */
#include <dlfcn.h>
#include <errno.h>
#include <latent/module.h>
#include <stdatomic.h>

#include "abi/control.h"
#include "alternative/alternative.h"
#include "base/env.h"
#include "base/forward.h"
#include "base/sandbox.h"
#include "call/call.h"
#include "common/macros.h"
#include "key/key.h"
#include "module/module.h"
#include "promote/promote.h"
#include "text/text.h"

#if ARCH_CAN_PATCH
#include "abi/borrow.h"
#include "abi/session.h"
#include "record/invitation.h"
#include "record/lifetime.h"
#include "site/site.h"
#include "text/space.h"
#endif

/* Each runs once, in this order, before the first module is announced and without the lock. */
/* clang-format off */
static void (*const mechanisms[])(void) = {
	promote_start, /* first: see its header */
	text_start,
	module_start,
	alternative_start,
	key_start,
	call_start,
#if ARCH_CAN_PATCH
	site_start,
	record_start, /* last, so that the others have seen the modules that it patches */
#endif
};
/* clang-format on */

extern const struct control_export __start_latent_exports[] __attribute__((visibility("hidden")));
extern const struct control_export __stop_latent_exports[] __attribute__((visibility("hidden")));

static void announce(uintptr_t init);

__attribute__((used)) struct control runtime_control = {
	.size = sizeof(struct control),
	.announce = announce,
	.exports = __start_latent_exports,
	.exports_end = __stop_latent_exports,
	.try_set_keys = key_try_set,
#if ARCH_CAN_PATCH
	.record_step = record_step,
	.borrow_entry = borrow_entry,
	.session_version = SESSION_VERSION,
#endif
};

/* clang-format off */
__asm__(".pushsection .note.latent, \"a\", \"note\"\n"
	".balign 4\n"
	".long 7, 12, " LATENT_STRING(LATENT_NOTE_RUNTIME) "\n"
	".asciz \"" LATENT_NOTE_OWNER "\"\n"
	".balign 4\n"
	".long " LATENT_STRING(CONTROL_VERSION) "\n"
	".long runtime_control - .\n"
	".long runtime_control + 8 - .\n" /* as far as `size` and `state` */
	".popsection\n");
/* clang-format on */

static const struct control *acting;

static int find_own_path(void *path)
{
	const struct module *self = module_at((uintptr_t)&runtime_control);

	if (self && module_unloadable(self))
		*(const char **)path = self->path;
	return 0;
}

/* Patched code and other copies lead here, so a plugin that holds the acting copy must stay. */
static void stay_loaded(void)
{
	const char *path = NULL;

	module_run(find_own_path, (void *)&path);
	if (path)
		module_open_loaded(path, RTLD_NODELETE);
}

static void start(void)
{
	/* The first copy was relocated no later than this one, even if it has yet to start. */
	struct module_table first = module_find_table(LATENT_NOTE_RUNTIME);

	acting = first.version == CONTROL_VERSION ? first.start : &runtime_control;
	if (acting != &runtime_control)
		forward_to(acting);
#if ARCH_CAN_PATCH
	sandbox_start(env_get(FOLLOW_VARIABLE));
	space_set_aside();
#endif
	if (acting != &runtime_control) {
		runtime_control.state = CONTROL_FORWARDING;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(mechanisms); i++)
		mechanisms[i]();
	runtime_control.state = CONTROL_ACTING;
}

/* The loader runs one constructor at a time, so the first call has no rival. */
static void announce(uintptr_t init)
{
	int saved_errno = errno;

	if (!acting)
		start();
	if (acting == &runtime_control)
		module_announce(init);
	else
		acting->announce(init);
	errno = saved_errno;
}

void latent_module_init(void)
{
	announce(0);
}

/*
 * Every module's _init() calls this, if it is defined, before the module's constructors. It is
 * weak because gprof's start-up file has one too, which a program built with -pg keeps.
 */
__attribute__((weak, visibility("default"))) void __gmon_start__(void)
{
	announce((uintptr_t)__builtin_return_address(0));
}

__attribute__((constructor(101))) static void construct(void)
{
	int saved_errno = errno;

	announce(0);
	if (acting == &runtime_control)
		stay_loaded();
	errno = saved_errno;
}
