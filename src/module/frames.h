/* Where functions start, by a module's table of unwind information: it survives strip. */
#ifndef MODULE_FRAMES_H
#define MODULE_FRAMES_H

#include "module/module.h"

/* The first start of a function above @address, or UINTPTR_MAX. */
uintptr_t frames_next_start(const struct module *module, uintptr_t address);

#endif
