#include "call/call.h"

#include <errno.h>

#include "base/forward.h"
#include "grace/grace.h"

struct update {
	struct latent_call *call;
	latent_function target;
};

long latent_call_nothing(void)
{
	return 0;
}

/*
 * The code comes first, because only that can fail. A trampoline that is sent the far way in the
 * meantime finds the old target in `jump`, which is as good as not having been patched yet.
 */
int call_retarget(struct latent_call *call, latent_function target)
{
	int err = trampolines_aim(call, target);

	if (err)
		return err;
	/* These pair with latent_call_target(), and a far or plain call's load of `jump`. */
	__atomic_store_n(&call->target, target, __ATOMIC_RELEASE);
	__atomic_store_n(&call->jump, target ? target : (latent_function)latent_call_nothing,
	                 __ATOMIC_SEQ_CST);
	return 0;
}

static int run_update(void *arg)
{
	const struct update *update = arg;

	return call_retarget(update->call, update->target);
}

int latent_call_retarget(struct latent_call *call, latent_function target)
{
	FORWARD(latent_call_retarget, call, target);
	return call ? module_run(run_update, &(struct update){ call, target }) : -EINVAL;
}

int latent_call_drain(struct latent_call *call)
{
	FORWARD(latent_call_drain, call);
	if (!call)
		return -EINVAL;
	grace_prepare();
	return grace_wait(call);
}

void call_start(void)
{
	static struct module_watcher watcher = { .added = trampolines_adopt };

	module_watch(&watcher);
}
