/* Static keys. All but key_start() and key_try_set() need the patching lock. */
#ifndef KEY_KEY_H
#define KEY_KEY_H

#include <latent/key.h>

#include "module/module.h"

void key_start(void);

/* Whether the change in progress turns it on or off. */
static inline bool key_flips(const struct latent_key *key)
{
	return !key->staged != !key->state;
}

/* Takes or drops a reference. */
int key_get(struct latent_key *key);
int key_put(struct latent_key *key);

/* The control block's try_set_keys. */
int key_try_set(const char *pattern, int on);

/* sites.c, or runtime/arch/generic/plain.c on a CPU whose code is not patched. */

/* Makes the sites of a new module agree with their keys. */
void key_sites_adopt(struct module *module);

/* Makes the sites of every key that is staged to flip agree with `staged`, all or none. */
int key_sites_flip(bool may_wait);

#endif
