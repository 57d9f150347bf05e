/*
 * Its only thread faults all the time, and its handler knows the fault by the instruction, as with
 * a virtual machine's null checks. It says "0", and ends with its standard input.
 */
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

static sigjmp_buf again;

static void handle(int signal, siginfo_t *info, void *data)
{
	static long known;
	const ucontext_t *context = data;
#ifdef __x86_64__
	long pc = context->uc_mcontext.gregs[REG_RIP];
#else
	long pc = (long)context->uc_mcontext.pc;
#endif

	(void)signal, (void)info;
	known = known ?: pc;
	CHECK_EQ(pc, known);
	siglongjmp(again, 1);
}

int main(void)
{
	static volatile long faults;
	struct sigaction action = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_NODEFER };
	volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(!sigaction(SIGSEGV, &action, NULL));
	if (!sigsetjmp(again, 0))
		CHECK(puts("0") >= 0 && !fflush(stdout));
	if (++faults % 1000 || !poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0))
		*page = 1;
	return 0;
}
