/*
 * Counts a program's instructions and taken branches by single-stepping it, since a virtual machine
 * has no counters to ask. usage: steps PROGRAM ARGUMENT...
 *
 * The program marks its stretches with int3. For each but the last, this prints what ran. The last
 * is too long for that, so it prints only what ran with signals blocked, which is where a thread
 * makes room in its ring. That is estimated from every fourth time; the first would find the
 * events of the stepped calls, which were slow.
 */
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fib.h"

#define GET_RSEQ_CONFIGURATION 0x420f
#define RSEQ_CS 8 /* in struct rseq */
#define SYSCALL_STOP (SIGTRAP | 0x80)

struct tally {
	double instructions, branches;
};

static pid_t child;
static struct user_regs_struct now;
static uint64_t rseq[3]; /* first its address, or 0 */

static int resume(enum __ptrace_request how)
{
	int status;

	if (ptrace(how, child, 0, 0) || waitpid(child, &status, 0) != child ||
	    ptrace(PTRACE_GETREGS, child, 0, &now))
		err(1, "the program got away");
	return WSTOPSIG(status);
}

/* The next instruction's bytes from its opcode on. */
static uint64_t opcode(void)
{
	uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, child, now.rip, 0);

	while ((code & 0xf0) == 0x40 || (code & 0xfe) == 0xf2 || (code & 0xff) == 0x3e)
		code >>= 8;
	return code;
}

static bool was_taken(uint64_t code, uint64_t moved)
{
	uint8_t first = (uint8_t)code, second = (uint8_t)(code >> 8), kind = second >> 3 & 7;

	if ((first & 0xf0) == 0x70)
		return moved != 2;
	if (first == 0x0f && (second & 0xf0) == 0x80)
		return moved != 6;
	return first == 0xe8 || first == 0xe9 || first == 0xeb || first == 0xc3 ||
	       (first == 0xff && (kind == 2 || kind == 4));
}

/* Until the next mark or system call. The kernel is kept from restarting a sequence at each step.
 */
static struct tally step(bool past_system_calls)
{
	struct tally tally = { 0 };

	for (uint64_t code; (uint8_t)(code = opcode()) != 0xcc; tally.instructions++) {
		uint64_t from = now.rip;

		if ((uint16_t)code == 0x050f && !past_system_calls)
			break;
		if (rseq[0])
			ptrace(PTRACE_POKEDATA, child, rseq[0] + RSEQ_CS, 0);
		resume(PTRACE_SINGLESTEP);
		tally.branches += was_taken(code, now.rip - from);
	}
	return tally;
}

static struct tally step_blocked(void)
{
	struct tally sum = { 0 };
	int times = 0, stepped = 0;

	while (resume(PTRACE_SYSCALL) == SYSCALL_STOP) {
		if (now.orig_rax != SYS_rt_sigprocmask || now.rdi != SIG_BLOCK || now.rax ||
		    ++times % 4)
			continue;
		struct tally tally = step(false);

		sum = (struct tally){ sum.instructions + tally.instructions,
			              sum.branches + tally.branches };
		stepped++;
	}
	return stepped ? (struct tally){ sum.instructions * times / stepped,
		                         sum.branches * times / stepped }
	               : sum;
}

static void print(struct tally tally)
{
	printf("%.0f %.0f\n", tally.instructions, tally.branches);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execv(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	waitpid(child, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
	resume(PTRACE_CONT);
	ptrace(GET_RSEQ_CONFIGURATION, child, sizeof(rseq), rseq);
	for (int i = 0; i < SHORT_STRETCHES; i++) {
		print(step(true));
		resume(PTRACE_CONT);
	}
	print(step_blocked());
	ptrace(PTRACE_DETACH, child, 0, 0);
	waitpid(child, NULL, 0);
	return 0;
}
