/* The questions that a module raises, one at a time, and acting on the answers. */
#ifndef RECORD_QUESTION_H
#define RECORD_QUESTION_H

#include "format/session.h"
#include "module/module.h"

/* How far a module has got. Zero all but @limit to begin. */
struct questions {
	size_t limit;  /* sites in one question */
	uint32_t kind; /* enum request_kind; REQUEST_KINDS once all are answered */
	size_t first;
	size_t patches; /* sites that wait for a commit; the caller resets it */
};

/* Writes the next question into @request. False if there is none. */
bool question_next(struct questions *questions, struct module *module,
                   struct session_request *request);
void question_answered(struct questions *questions, struct module *module,
                       const struct session_request *request);

#endif
