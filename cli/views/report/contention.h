/* Locks, as `report --locks` and `report --explain` show them. */
#ifndef CLI_VIEWS_REPORT_CONTENTION_H
#define CLI_VIEWS_REPORT_CONTENTION_H

#include "cli/analysis/locks.h"
#include "cli/views/report/sheet.h"

/* The first @limit locks, or all with 0. */
void contention_write(struct page *page, const struct locks *locks, uint64_t limit);

/* What one call waited for, if anything. */
void contention_explain(struct page *page, const struct locks *locks);

/* Adds the same in words, each of them allocated. */
typedef ARRAY(char *) sentence_array;
void contention_sentences(const struct locks *locks, sentence_array *sentences);

/* As "waited 93 ms for `table`, held by thread 4 in `compact`". @hold may be NULL. Allocated. */
char *contention_sentence(const struct traced_lock *lock, uint64_t wait_ns, bool at_least,
                          const struct lock_span *hold);

#endif
