/* Choosing the thread that will mind a stop least. For use in an errand. */
#ifndef CLI_ATTACH_CHOOSE_H
#define CLI_ATTACH_CHOOSE_H

#include "cli/attach/remote.h"

/*
 * Returns @attempt(@remote, the thread, @data). As long as that gives -EAGAIN or the thread has
 * gone, it tries again for some seconds, on other threads too. -ESRCH if the program is no longer
 * there, and -EREFUSED if no thread may be stopped.
 */
int choose_thread(const struct remote *remote,
                  int (*attempt)(const struct remote *remote, int tid, void *data), void *data);

/* From this time of CLOCK_MONOTONIC on, a failed attempt is the last. Errands inherit it. */
void choose_give_up_at(uint64_t ns);

#endif
