/* Moving a hook on to sites and off them, whole or not at all. For use inside module_run(). */
#ifndef HOOK_CHANGE_H
#define HOOK_CHANGE_H

#include "hook/select.h"

struct site_change {
	struct site_table *table;
	struct site *site;
	struct chain *chain; /* what the site is to have */
	bool adds;
};

struct change {
	struct latent_hook *hook;
	struct site_change *steps;
	size_t count, capacity;
	size_t selected;    /* sites, whether or not they had the hook before */
	bool names_missing; /* in a module that the pattern reaches */
};

void change_init(struct change *change, struct latent_hook *hook);

/* Adds the steps that give the hook just the sites of @module that @selection names. */
int change_plan(struct change *change, const struct hook_selection *selection,
                struct module *module);

/* Patches the code in one batch, with site_commit()'s @flags. No new callback runs yet. */
int change_patch(struct change *change, unsigned flags);

/* One of these ends every change. The first is for after a successful change_patch(). */
void change_publish(struct change *change);
void change_cancel(struct change *change);

/* Takes a detached hook off all its sites. If memory is short, it stays inert in some chains. */
void change_remove_all(struct latent_hook *hook);

/* Lets go of the chains of a module that has gone. */
void change_forget(const struct module *module);

#endif
