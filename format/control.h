/*
 * The control block of a copy of liblatent, which its LATENT_NOTE_RUNTIME note points to. Other
 * copies and outside tools read it. Fields are only ever added at the end: check `size`.
 */
#ifndef FORMAT_CONTROL_H
#define FORMAT_CONTROL_H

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
};

#endif
