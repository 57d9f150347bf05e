/*
 * The control block of a copy of liblatent, which its LATENT_NOTE_RUNTIME note points to. Other
 * copies and outside tools read it. Fields are only ever added at the end: check `size`.
 */
#ifndef ABI_CONTROL_H
#define ABI_CONTROL_H

#include <stdint.h>

#define CONTROL_VERSION 1

enum control_state {
	CONTROL_IDLE,       /* not started yet */
	CONTROL_ACTING,     /* the one copy that patches this process: the first in load order */
	CONTROL_FORWARDING, /* passes its calls to the acting copy */
};

/* A public function of the library. */
struct control_export {
	const char *name;
	void (*function)(void);
};

/*
 * Attaching, in the order taken. The argument is the arena's size for the first, and its cookie for
 * the rest. Each step is short, and is repeated for as long as it returns CONTROL_MORE or -EAGAIN.
 */
enum control_step {
	CONTROL_OPEN, /* ends an orphaned recording, then maps a memfd; -EBUSY if one is live */
	CONTROL_ENGAGE,
	CONTROL_PATCH,         /* asks through session.request; no event is recorded yet */
	CONTROL_PATCH_STOPPED, /* the same, begun while no thread is inside a site */
	CONTROL_GO,            /* CONTROL_MORE: a module has come, so patch again; -EALREADY */
	CONTROL_END,
	CONTROL_JOIN, /* as CONTROL_OPEN, with an arena that the tracer sends through a new socket
	               */
	CONTROL_FREE, /* frees the sites, after CONTROL_VACATE */
};

enum control_progress {
	CONTROL_DONE,
	CONTROL_MORE,
	CONTROL_STOP_WORLD, /* go on with CONTROL_PATCH_STOPPED */
	CONTROL_WRITE,      /* write session.patches in this stop of the world, or else in one */
	/* The end is done. Go on with CONTROL_FREE if each thread is then seen outside the runtime.
	 */
	CONTROL_VACATE,
};

#define CONTROL_REPLIES 16

struct control {
	uint32_t size;
	_Atomic uint32_t state;
	/* As module_announce(), after starting this copy if need be. */
	void (*announce)(uintptr_t init);
	const struct control_export *exports, *exports_end;
	/*
	 * As latent_key_set_matching(), for a thread stopped anywhere: it makes only raw system
	 * calls and never waits. Returns -EAGAIN if the thread should run on before the next try.
	 */
	int (*try_set_keys)(const char *pattern, int enabled);
	/* Likewise safe anywhere. Returns an enum control_progress or a negative errno. */
	int (*record_step)(uint32_t step, uint64_t argument);
	const uint8_t *borrow_entry; /* see borrow.h */
	uint64_t replies[CONTROL_REPLIES];
	uint32_t session_version;
};

#endif
