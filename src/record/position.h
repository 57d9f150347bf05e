/*
 * Positions: the recorder lays the files of all traced modules end to end, so that one number names
 * a place in the code whichever process has loaded it, and wherever.
 */
#ifndef RECORD_POSITION_H
#define RECORD_POSITION_H

#include <stdbool.h>
#include <stdint.h>

struct module;

/* The position of a return address, or one of POSITION_*. It takes no lock. */
uint64_t position_of(uintptr_t address);
/* The same for any address, which it does not read: POSITION_UNKNOWN outside the modules. */
uint64_t position_in_module(uintptr_t address);
bool position_is_in_libc(uintptr_t address);

/* These are called inside module_run(). */
void position_add(uintptr_t start, uintptr_t end, uint64_t position);
void position_remove(uintptr_t start);

/* Notes where libc's code is, if @module is libc. It need not be recorded. */
void position_learn(const struct module *module);

#endif
