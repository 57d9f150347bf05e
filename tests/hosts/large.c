/*
 * A program of 60,000 functions, with sites if SITES is defined. One thread calls 15,000 of them
 * without end. Each line of the input is answered by a number:
 *
 *	timed      whether calls are
 *	round      once that thread has called them all
 *	wait       another thread waits inside a call
 *	stall N    it waits in a signal handler, N instructions into a call
 *	switch N   likewise on a stack of its own, which the handler switches away from
 *	go         it goes on, and ends
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "check.h"

#define FUNCTIONS 60000
#define FUNCTION_SIZE 64
#define CALLED 15000
#define TRAP_FLAG 0x100

/* Each returns its argument plus one. */
__asm__(".pushsection .text\n"
        ".macro FUNCTION\n"
        ".type add\\@, @function\n"
        "add\\@: .cfi_startproc\n"
#ifdef SITES
        ".byte 0x0f, 0x1f, 0x44, 0, 0\n"
        ".pushsection __patchable_function_entries, \"awo\", @progbits, first\n"
        ".balign 8\n"
        ".quad add\\@\n"
        ".popsection\n"
#endif
        "mov %rdi, %rax\n"
        "add $1, %rax\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size add\\@, . - add\\@\n"
        ".balign 64\n"
        ".endm\n"
        ".balign 64\n"
        "first:\n"
        ".rept 60000\n"
        "FUNCTION\n"
        ".endr\n"
        ".popsection");

extern const char first[];

typedef long function(long);

static function *function_at(size_t index)
{
	return (function *)(first + index * FUNCTION_SIZE);
}

static _Atomic long rounds;

KEEP void *call_for_ever(void *unused)
{
	for (;; rounds++, usleep(10000))
		for (size_t i = 0; i < FUNCTIONS; i += FUNCTIONS / CALLED)
			CHECK_EQ(function_at(i)(1), 2);
	return unused;
}

static sem_t arrived, released;
static ucontext_t scheduler, task, preempted;
static long steps_left;
static int switches;

KEEP long await_release(void)
{
	sem_post(&arrived);
	while (sem_wait(&released))
		;
	return 7;
}

static void on_step(int number, siginfo_t *info, void *data)
{
	static int counting;
	greg_t *registers = ((ucontext_t *)data)->uc_mcontext.gregs;

	(void)number, (void)info;
	counting |= registers[REG_RIP] == (greg_t)function_at(1);
	if (!counting || steps_left--)
		return;
	counting = 0;
	registers[REG_EFL] &= ~TRAP_FLAG;
	if (switches)
		swapcontext(&preempted, &scheduler);
	else
		await_release();
}

KEEP void step_into_call(void)
{
	__asm__ volatile("pushfq; orq %0, (%%rsp); popfq" : : "i"(TRAP_FLAG));
	CHECK_EQ(function_at(1)(41), 42);
}

KEEP void *run(void *how)
{
	static char stack[256 << 10];

	CHECK_EQ(function_at(1)(0), 1);
	switches = !strcmp(how, "switch");
	if (!strcmp(how, "wait")) {
		CHECK_EQ(await_release(), 7);
	} else if (!switches) {
		step_into_call();
	} else {
		getcontext(&task);
		task.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
		task.uc_link = &scheduler;
		makecontext(&task, step_into_call, 0);
		swapcontext(&scheduler, &task);
		await_release();
		swapcontext(&scheduler, &preempted);
	}
	return NULL;
}

static _Unwind_Reason_Code find_thunk(struct _Unwind_Context *context, void *found)
{
	extern char etext[];

	*(int *)found += _Unwind_GetIP(context) > (uintptr_t)etext;
	return _URC_NO_REASON;
}

/* How many of its callers lie outside the program's code. */
KEEP int foreign_frames(void)
{
	int count = 0;

	_Unwind_Backtrace(find_thunk, &count);
	return count;
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };
	int untimed = foreign_frames();
	char line[64], word[16];
	static pthread_t busy, other;

	sigaction(SIGTRAP, &action, NULL);
	sem_init(&arrived, 0, 0);
	sem_init(&released, 0, 0);
	CHECK(!pthread_create(&busy, NULL, call_for_ever, NULL));
	while (fgets(line, sizeof(line), stdin) && sscanf(line, "%15s", word) == 1) {
		int answer = 1;

		if (!strcmp(word, "timed")) {
			answer = foreign_frames() > untimed;
		} else if (!strcmp(word, "round")) {
			for (long begun = rounds; rounds < begun + 2;)
				usleep(1000);
		} else if (!strcmp(word, "go")) {
			sem_post(&released);
			CHECK(!pthread_join(other, NULL));
		} else {
			steps_left = strtol(line + strlen(word), NULL, 10);
			CHECK(!pthread_create(&other, NULL, run, word));
			while (sem_wait(&arrived))
				;
		}
		printf("%d\n", answer);
		fflush(stdout);
	}
	return 0;
}
