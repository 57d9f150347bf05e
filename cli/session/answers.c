#include "cli/session/answers.h"

/* The load and the store pair with those of the asker, in src/record/plan.c. */
void answers_serve(struct answers *answers, _Atomic uint32_t *mailbox, int pid)
{
	uint32_t number = atomic_load_explicit(mailbox, memory_order_acquire);
	struct session_request *request = (void *)session_block_at(&answers->arena->map, number);

	if (!request)
		return;
	for (int i = 0; request && i < REQUEST_CHAIN; i++) {
		planner_answer(answers->planner, request, pid);
		request = (void *)session_block_at(&answers->arena->map, request->next);
	}
	atomic_store_explicit(mailbox, 0, memory_order_release);
	arena_beat(answers->arena);
}

static void *serve_all(void *data)
{
	struct answers *answers = data;

	array_for_each(task, &answers->askers)
		answers_serve(answers, &(*task)->thread.ring.slot->request, (*task)->process->pid);
	return NULL;
}

static void forget_askers(struct answers *answers)
{
	array_for_each(task, &answers->askers)
		(*task)->asking = false;
	answers->askers.count = 0;
}

bool answers_round(struct answers *answers, struct tasks *tasks)
{
	if (!worker_wait(&answers->worker, 0))
		return true;
	forget_askers(answers);
	array_for_each(task, &tasks->live) {
		const struct session_thread *slot = (*task)->thread.ring.slot;

		(*task)->asking = slot && session_block_at(tasks->map, slot->request);
		if ((*task)->asking)
			array_push(&answers->askers, *task);
	}
	if (answers->askers.count && worker_start(&answers->worker, serve_all, answers))
		serve_all(answers);
	return answers->askers.count;
}

void answers_finish(struct answers *answers)
{
	worker_join(&answers->worker);
	forget_askers(answers);
	array_free(&answers->askers);
}
