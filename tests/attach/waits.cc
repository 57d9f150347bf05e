/*
 * A single thread that makes one wait with a limit of three seconds. It prints "0" before, and the
 * milliseconds and the result after. SIGUSR1 has a handler, and SIGUSR2 ends the thread.
 *
 * usage: waits epoll | registers | sigtimedwait | semtimedop | recv | accept | aio | uring | poll
 *        waits terminal
 *        waits minute | input	(these last for long)
 */
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <termios.h>

#include "check.h"

static const timespec limit = { 3, 0 };
static const long limit_ms = 3000;

static long now_ms()
{
	timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Inline code may count on every register that the kernel keeps. */
static long wait_keeping_registers(epoll_event *event)
{
	long result = epoll_create1(0);
#ifdef __aarch64__
	register long first __asm__("x0") = result, events __asm__("x1") = (long)event;
	register long count __asm__("x2") = 1, timeout __asm__("x3") = limit_ms;
	register long mask __asm__("x4") = 0, number __asm__("x8") = SYS_epoll_pwait;

	__asm__ volatile("svc #0"
	                 : "+r"(first), "+r"(timeout)
	                 : "r"(events), "r"(count), "r"(mask), "r"(number)
	                 : "memory");
	result = first;
#else
	register long timeout __asm__("r10") = limit_ms;

	__asm__ volatile("syscall"
	                 : "=a"(result), "+r"(timeout)
	                 : "0"((long)SYS_epoll_wait), "D"(result), "S"(event), "d"(1)
	                 : "rcx", "r11", "memory");
#endif
	CHECK_EQ(timeout, limit_ms);
	return result;
}

static long wait_for_semaphore()
{
	int id = semget(IPC_PRIVATE, 1, 0600);
	sembuf take = { 0, -1, 0 };
	long result = semtimedop(id, &take, 1, &limit);

	semctl(id, 0, IPC_RMID);
	return result;
}

static long wait_for_socket(bool listens)
{
	const timeval time = { limit.tv_sec, 0 };
	sockaddr unnamed = { AF_UNIX, {} };
	int ends[2];
	char byte;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (listens) {
		ends[0] = socket(AF_UNIX, SOCK_STREAM, 0);
		CHECK(!bind(ends[0], &unnamed, sizeof(unnamed.sa_family)) && !listen(ends[0], 1));
	}
	CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time)));
	return listens ? accept(ends[0], nullptr, nullptr) : recv(ends[0], &byte, 1, 0);
}

static long wait_for_key()
{
	int master = posix_openpt(O_RDWR | O_NOCTTY), terminal;
	termios modes;
	char key;

	CHECK(!unlockpt(master));
	terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
	CHECK(!tcgetattr(terminal, &modes));
	cfmakeraw(&modes);
	modes.c_cc[VMIN] = 0;
	modes.c_cc[VTIME] = limit_ms / 100;
	CHECK(!tcsetattr(terminal, TCSANOW, &modes));
	return read(terminal, &key, 1);
}

/* A byte on standard input, which is a socket, ends this one. */
static long wait_for_input()
{
	const timeval time = { 100, 0 };
	char byte;

	CHECK(!setsockopt(STDIN_FILENO, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time)));
	return read(STDIN_FILENO, &byte, 1);
}

/* Submits a poll that never completes, and so returns 1 when its time is up. */
static long wait_in_uring()
{
	io_uring_getevents_arg extended = {};
	io_uring_params layout = {};
	int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
	auto map = [ring](off_t part) {
		return (char *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
	};

	if (ring < 0 || !(layout.features & IORING_FEAT_EXT_ARG))
		return sleep(limit.tv_sec) + 2;
	auto *request = (io_uring_sqe *)map(IORING_OFF_SQES);

	request->opcode = IORING_OP_POLL_ADD;
	request->fd = epoll_create1(0);
	request->poll_events = POLLIN;
	*(unsigned *)(map(IORING_OFF_SQ_RING) + layout.sq_off.tail) = 1;
	extended.ts = (uintptr_t)&limit;
	return syscall(SYS_io_uring_enter, ring, 1, 1,
	               IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &extended, sizeof(extended));
}

KEEP long wait_once(const char *way)
{
	aio_context_t context = 0;
	epoll_event event;
	io_event done;
	sigset_t none;

	sigemptyset(&none);
	if (!strcmp(way, "epoll") || !strcmp(way, "minute"))
		return epoll_wait(epoll_create1(0), &event, 1, *way == 'e' ? limit_ms : 60000);
	if (!strcmp(way, "registers"))
		return wait_keeping_registers(&event);
	if (!strcmp(way, "sigtimedwait"))
		return sigtimedwait(&none, nullptr, &limit);
	if (!strcmp(way, "semtimedop"))
		return wait_for_semaphore();
	if (!strcmp(way, "recv") || !strcmp(way, "accept"))
		return wait_for_socket(*way == 'a');
	if (!strcmp(way, "uring"))
		return wait_in_uring();
	if (!strcmp(way, "terminal"))
		return wait_for_key();
	if (!strcmp(way, "input"))
		return wait_for_input();
	if (!strcmp(way, "aio") && !syscall(SYS_io_setup, 1, &context))
		return syscall(SYS_io_getevents, context, 1, 1, &done, &limit);
	return poll(nullptr, 0, limit_ms);
}

static void on_signal(int number)
{
	if (number == SIGUSR2)
		pthread_exit(nullptr);
}

struct farewell {
	~farewell()
	{
		puts("unwound");
	}
};

int main(int argc, char **argv)
{
	farewell unwound;
	long start = now_ms(), result;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	CHECK(puts("0") >= 0 && !fflush(stdout));
	result = wait_once(argv[argc - 1]);
	printf("%ld %ld\n", now_ms() - start, result < 0 ? -errno : result);
	return 0;
}
