/*
 * Recording calls into libraries without sites. All under the patching lock.
 *
 * The GOT is never written: its slots are also the functions' addresses, the loader binds them
 * lazily, and RELRO seals them. Instead each branch through a slot is diverted to a site of its
 * own, whose body is that same jump through the slot.
 */
#ifndef RECORD_IMPORT_H
#define RECORD_IMPORT_H

#include "record/question.h"

/* As for each kind of request. */
bool ask_imports(struct questions *questions, struct module *module,
                 struct session_request *request);
void apply_imports(struct questions *questions, struct module *module,
                   const struct session_request *request);

/* Turns some of the module's imports off, for @budget. True once they all are. */
bool imports_undo(struct module *module, size_t *budget);

/* Turns off every call of @function, for --max-overhead. */
void imports_drop(uint32_t function);

/*
 * Brings the code into line. Takes site_commit()'s flags. Returns how many branches could not be
 * diverted, or -EBUSY.
 */
long imports_commit(unsigned flags);

/* The module's memory has gone. */
void imports_forget(struct module *module);

#endif
