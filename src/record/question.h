/* The questions that a module raises, one at a time, and acting on the answers. */
#ifndef RECORD_QUESTION_H
#define RECORD_QUESTION_H

#include "abi/session.h"
#include "module/module.h"
#include "site/site.h"

/* How far a module has got. Zero all but @limit to begin. */
struct questions {
	size_t limit;  /* sites in one question */
	uint32_t kind; /* enum request_kind; REQUEST_KINDS once all are answered */
	size_t first;
	size_t patches;           /* sites that wait for a commit; the caller resets it */
	struct site_table *moved; /* the table of the latest answer, if that had moved entries */
};

/* Writes the next question into @request. False if there is none. */
bool question_next(struct questions *questions, struct module *module,
                   struct session_request *request);
void question_answered(struct questions *questions, struct module *module,
                       const struct session_request *request);

/* For the kinds of question that end in sites. */

/* Gets ready for that, or tells the recorder why not. */
bool can_time_calls(void);

/* Gives @site the function in the answer's @word. Returns whether it is to be on. */
bool site_take_answer(struct site_table *table, struct site *site, uint32_t word, bool may_time);

/* A thread that is held up on its way from @site must not bring the id into the next recording. */
static inline void site_forget_answer(struct site *site)
{
	atomic_store_explicit(&site->function, 0, memory_order_relaxed);
}

#endif
