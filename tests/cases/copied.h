/* Coroutines that run at the same addresses: each is copied in for its turn, and out again. */
#ifndef CASES_COPIED_H
#define CASES_COPIED_H

#include <string.h>

#include "tests/cases/tasks.h"

enum {
	TASKS = 6,
	TURNS = 100,
	STACK = 16384
};
static ucontext_t home, tasks[TASKS];
static char shared[STACK], saved[TASKS][STACK];

KEEP int park(int id)
{
	SWITCH(&tasks[id], &home);
	return id;
}

KEEP void prepare(int id, void (*body)(int))
{
	TASK_INIT(&tasks[id], shared, STACK, &home, body, id);
	memcpy(saved[id], shared, STACK);
}

KEEP void resume(int id)
{
	memcpy(shared, saved[id], STACK);
	SWITCH(&home, &tasks[id]);
	memcpy(saved[id], shared, STACK);
	BARRIER();
}

#endif
