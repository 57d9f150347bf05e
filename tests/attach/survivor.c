/*
 * Runs a command on a new child again and again, with ./last_request.so killing its ptrace process
 * one request later each time. The child may see one EINTR, and nothing else. Prints the number of
 * kills. With SEND_SIGNAL set, the child gets a signal at that moment, which must end its wait.
 *
 * usage: survivor read | futex | ppoll | epoll | spin  COMMAND...
 *
 * The child's id is appended to the command.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "check.h"

#ifdef WITH_KEY
#include <latent/latent.h>

LATENT_DEFINE_KEY(verbose, false);
#endif

#define PATIENCE_S 100
#define MAX_WORDS 16

static struct {
	atomic_int ready, over;
} * shared;
static int ends[2]; /* of a pipe, which gets a byte when it is over */

static const uint64_t no_signals;
static volatile sig_atomic_t signalled;

/* Returns a negative errno. */
KEEP long make_call(long number, const long arguments[6])
{
#ifdef __aarch64__
	/* The kernel uses x7 to tell a tracer where the thread is. */
	register long x0 __asm__("x0") = arguments[0], x1 __asm__("x1") = arguments[1];
	register long x2 __asm__("x2") = arguments[2], x3 __asm__("x3") = arguments[3];
	register long x4 __asm__("x4") = arguments[4], x5 __asm__("x5") = arguments[5];
	register long x7 __asm__("x7") = 7777, x8 __asm__("x8") = number;

	__asm__ volatile("svc #0"
	                 : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3), "+r"(x4), "+r"(x5), "+r"(x7),
	                   "+r"(x8)
	                 :
	                 : "memory");
	CHECK(x1 == arguments[1] && x2 == arguments[2] && x3 == arguments[3] &&
	      x4 == arguments[4] && x5 == arguments[5] && x7 == 7777);
	return x0;
#else
	long result = syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
	                      arguments[4], arguments[5]);

	return result < 0 ? -errno : result;
#endif
}

#define CALL(name, ...) make_call(SYS_##name, (const long[6]){ __VA_ARGS__ })

/* Each way of waiting returns 1 once it is over. The kernel restarts each differently. */
static long wait_in_read(void)
{
	char byte;

	return CALL(read, ends[0], (long)&byte, 1);
}

static long wait_in_futex(void)
{
	const struct timespec limit = { .tv_sec = 2L * PATIENCE_S };
	long result = CALL(futex, (long)&shared->over, FUTEX_WAIT, 0, (long)&limit);

	return !result || result == -EAGAIN ? shared->over : result;
}

static long wait_in_ppoll(void)
{
	struct pollfd wanted = { .fd = ends[0], .events = POLLIN };
	long result = CALL(ppoll, (long)&wanted, 1, 0, (long)&no_signals, sizeof(no_signals));

	CHECK(result != 1 || wanted.revents == POLLIN);
	return result;
}

static long wait_in_epoll(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);

	CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event));
	return CALL(epoll_pwait, poller, (long)&event, 1, -1, (long)&no_signals,
	            sizeof(no_signals));
}

KEEP double add(double sum, long n)
{
	return sum + (double)n;
}

static long spin(void)
{
	double sum = 0;

	for (long n = 1; !shared->over; n++) {
		sum = add(sum, 1);
		CHECK(sum == (double)n);
	}
	return 1;
}

static void on_signal(int number)
{
	signalled = number;
}

static void be_child(long (*wait_for_end)(void))
{
	sigset_t before = { 0 }, after = { 0 };
	long result;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigaddset(&before, SIGUSR1);
	if (wait_for_end == wait_in_ppoll || wait_for_end == wait_in_epoll)
		sigaddset(&before, SIGUSR2);
	CHECK(!sigprocmask(SIG_SETMASK, &before, NULL));
	shared->ready = true;
	result = wait_for_end();
	if (result == -EINTR && !getenv("SEND_SIGNAL"))
		result = wait_for_end();
	CHECK_EQ(result, signalled ? -EINTR : 1);
	CHECK(signalled || shared->over);
	CHECK(!sigprocmask(SIG_SETMASK, NULL, &after) && !memcmp(&before, &after, sizeof(after)));
	_exit(0);
}

static bool is_asleep(pid_t pid)
{
	char text[256];
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	fd = open(text, O_RDONLY);
	memset(text, 0, sizeof(text));
	CHECK(read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return strstr(text, ") S ");
}

/* Returns the command's wait status. */
static int run_command(char **words, size_t count, pid_t child, long last_request)
{
	char *command[MAX_WORDS] = { 0 }, id[16], last[24];
	pid_t pid = fork();
	int status;

	if (pid) {
		CHECK_EQ(waitpid(pid, &status, 0), pid);
		return status;
	}
	snprintf(id, sizeof(id), "%d", child);
	snprintf(last, sizeof(last), "%ld", last_request);
	memcpy(command, words, count * sizeof(*words));
	command[count] = id;
	setenv("LAST_REQUEST", last, 1);
	setenv("LD_PRELOAD", "./last_request.so", 1);
	dup2(creat("messages", 0600), STDERR_FILENO);
	execvp(command[0], command);
	_exit(127);
}

/* False if the command made fewer requests than that. */
static bool try_once(long (*wait_for_end)(void), char **words, size_t count, long last_request)
{
	int outcome, status;
	bool reached;
	pid_t child;

	alarm(PATIENCE_S);
	shared->ready = shared->over = false;
	CHECK(!pipe(ends));
	child = fork();
	if (!child)
		be_child(wait_for_end);
	while (!shared->ready || (wait_for_end != spin && !is_asleep(child)))
		usleep(100);
	outcome = run_command(words, count, child, last_request);
	reached = !unlink("killed");
	if (!reached || !getenv("SEND_SIGNAL")) {
		shared->over = true;
		syscall(SYS_futex, &shared->over, FUTEX_WAKE, 1);
		CHECK_EQ(write(ends[1], "", 1), 1);
	}
	CHECK_EQ(waitpid(child, &status, 0), child);
	if (status) {
		fprintf(stderr, "status %#x after request %ld\n", status, last_request);
		_exit(1);
	}
	CHECK(!close(ends[0]) && !close(ends[1]));
	CHECK(reached || !outcome);
	return reached;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		long (*wait_for_end)(void);
	} ways[] = {
		{ "read", wait_in_read },   { "futex", wait_in_futex }, { "ppoll", wait_in_ppoll },
		{ "epoll", wait_in_epoll }, { "spin", spin },
	};
	size_t way = 0;
	long kills = 0, stride = strtol(getenv("STRIDE") ?: "1", NULL, 10);

	CHECK(argc > 2 && argc <= MAX_WORDS);
	while (strcmp(ways[way].name, argv[1]) != 0)
		CHECK(++way < sizeof(ways) / sizeof(ways[0]));
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
	              0);
	CHECK(shared != MAP_FAILED);
	while (try_once(ways[way].wait_for_end, argv + 2, (size_t)argc - 2, kills * stride + 1))
		kills++;
	printf("%ld\n", kills);
	return 0;
}
