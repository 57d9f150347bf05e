/* Hears of the libraries that dlmopen() loads. Call these inside module_run(). */
#ifndef RECORD_DLMOPEN_H
#define RECORD_DLMOPEN_H

#include "module/module.h"

/* Starts to, if @module can call dlmopen(). Returns 0 or a negative errno. */
int dlmopen_watch(const struct module *module);

/* Puts the loader's code back as it was. Returns 0, or -EBUSY if it must be called again. */
int dlmopen_unwatch(void);

#endif
