/*
 * Under --tree, the command attaches to a new program only when it next looks, and never hears of
 * one that has ended by then. So the process that starts one says so.
 */
#ifndef RECORD_EXECS_H
#define RECORD_EXECS_H

/* Set and clear the sites' listeners, for the next commit, under the patching lock. */
void execs_watch(void);
void execs_unwatch(void);

#endif
