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

#endif
