/* Spends its time committing text batches, until its standard input ends. */
#include <latent/latent.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "check.h"

#ifdef __x86_64__
#define BRANCH_SIZE 5
#else
#define BRANCH_SIZE 4
#endif

LATENT_DEFINE_TRACEPOINT(patcher, committed, (long, round));

int main(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	struct latent_text_batch *batch;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	CHECK_EQ(latent_text_create(LATENT_TEXT_QUIESCENT, &batch), 0);
	CHECK_EQ(latent_text_queue_nop(batch, code, code, BRANCH_SIZE), 0);
	CHECK(puts("0") > 0 && !fflush(stdout));
	for (long round = 0; !poll(&input, 1, 0); round++) {
		CHECK_EQ(latent_text_commit(batch), 0);
		latent_text_reverse(batch);
		latent_trace(patcher, committed, round);
	}
	return 0;
}
