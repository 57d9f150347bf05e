/* Coroutines for the cases. Nothing here is a call of its own. */
#ifndef CASES_TASKS_H
#define CASES_TASKS_H

#include <ucontext.h>

#include "check.h"

#define SWITCH(from, to) CHECK(swapcontext(from, to) == 0)

/* Prepares @task to run body(id), and then @next. */
#define TASK_INIT(task, stack, size, next, body, id)                \
	do {                                                        \
		CHECK(getcontext(task) == 0);                       \
		(task)->uc_stack.ss_sp = (stack);                   \
		(task)->uc_stack.ss_size = (size);                  \
		(task)->uc_link = (next);                           \
		makecontext(task, (void (*)(void))(body), 1, (id)); \
	} while (0)

#endif
