/* The breakpoint protocol's dealings with the program's own SIGTRAPs. */
#include "fixture.h"

static volatile sig_atomic_t own_traps;

static void commit_with_breakpoints(void)
{
	struct code *code = make_every_alignment(AWKWARD_KIND, true);

	flip(code, make_batch(code, LATENT_TEXT_BREAKPOINT));
}

static void count_trap(int signal, siginfo_t *info, void *context)
{
	sigset_t mask;

	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	CHECK(signal == SIGTRAP && info->si_signo == SIGTRAP && context);
	CHECK(sigismember(&mask, SIGTRAP) && sigismember(&mask, SIGUSR1));
	CHECK(!sigismember(&mask, SIGUSR2));
	if (info->si_code > 0)
		STEP_OVER_BREAKPOINT(context);
	own_traps++;
}

static void count_ten(int signal)
{
	own_traps += signal == SIGTRAP ? 10 : 0;
}

static void own_traps_reach_own_handler(void)
{
	struct sigaction action = { .sa_sigaction = count_trap, .sa_flags = SA_SIGINFO };

	sigaddset(&action.sa_mask, SIGUSR1);
	sigaction(SIGTRAP, &action, NULL);
	commit_with_breakpoints();
	commit_with_breakpoints();
	RUN_BREAKPOINT();
	RUN_LONG_BREAKPOINT();
	raise(SIGTRAP);
	CHECK_EQ(own_traps, 3);

	signal(SIGTRAP, count_ten);
	commit_with_breakpoints();
	raise(SIGTRAP);
	CHECK_EQ(own_traps, 13);
	CHECK_EQ(stats().traps, 0);
}

static void trap_without_a_handler(void)
{
	commit_with_breakpoints();
	RUN_BREAKPOINT();
}

static void ignored_signal_stays_ignored(void)
{
	signal(SIGTRAP, SIG_IGN);
	commit_with_breakpoints();
	CHECK_EQ(raise(SIGTRAP), 0);
}

static void blocked_sigtrap_is_refused(void)
{
	struct code *code = make_every_alignment(NOP_TO_JUMP, false);
	struct latent_text_batch *batch = make_batch(code, 0);
	struct sigaction action;

#ifdef EMULATED
	SKIP("emulated.c leaves that check out");
#endif
	start_runner(code, 0);
	CHECK_EQ(latent_text_set_protocol(LATENT_PROTOCOL_BREAKPOINT), 0);
	CHECK_EQ(latent_text_commit(batch), -EDEADLK);
	check_code(code);
	check_read_only(code);
	CHECK_EQ(latent_text_set_protocol(LATENT_PROTOCOL_AUTO), 0);
	flip(code, batch);
	stop_runner(code);
	sigaction(SIGTRAP, NULL, &action);
	CHECK(action.sa_handler == SIG_DFL);
}

static struct sigaction latent_action;
static struct code *late_code;

/* Stands for a thread that is preempted, between its trap and its handler, for a whole batch. */
static void delay_trap(int signal, siginfo_t *info, void *context)
{
	struct latent_text_batch *batch = make_batch(NULL, LATENT_TEXT_QUIESCENT);
	const struct site *site = late_code->sites;

	latent_text_queue(batch, site->address, site->address, site->code[1], site->length);
	CHECK_EQ(latent_text_commit(batch), 0);
	latent_action.sa_sigaction(signal, info, context);
}

static void late_traps_are_handled(void)
{
	struct sigaction delay = { .sa_sigaction = delay_trap, .sa_flags = SA_SIGINFO };
	struct latent_text_batch *batch = make_batch(NULL, LATENT_TEXT_QUIESCENT);

	commit_with_breakpoints();
	sigaction(SIGTRAP, &delay, &latent_action);
	late_code = make_code(NOP_TO_CALL, 1, SITE_ROOM, true);
	latent_text_queue(batch, late_code->sites->address, late_code->sites->code[0], BREAKPOINT,
	                  BREAKPOINT_SIZE);
	CHECK_EQ(latent_text_commit(batch), 0);
	CHECK_EQ(run_site(late_code->sites), late_code->sites->result[1]);
	CHECK_EQ(stats().traps, 1);
}

static void environment_selects_breakpoints(void)
{
	char *const environment[] = { "LATENT_PROTOCOL=breakpoint", NULL };

	execle("/proc/self/exe", "breakpoint", "selected", NULL, environment);
	CHECK_EQ(errno, ENOEXEC);
	SKIP("the emulator cannot run another program");
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "selected")) {
		struct code *code = make_every_alignment(AWKWARD_KIND, true);

		flip(code, make_batch(code, 0));
		return 0;
	}
	RUN(own_traps_reach_own_handler);
	CHECK_EQ(status_of(trap_without_a_handler), 128 + SIGTRAP);
	RUN(ignored_signal_stays_ignored);
	RUN(blocked_sigtrap_is_refused);
	RUN(late_traps_are_handled);
	RUN(environment_selects_breakpoints);
	return 0;
}
