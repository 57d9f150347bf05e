/*
 * Threads that spend nearly all their time in the first bytes of functions, under a storm of
 * signals. Each line of input gets the number of rounds; "hold" first parks a thread in a signal
 * handler that has interrupted it inside held(), and "load" loads a plugin that the threads then
 * call.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define FUNCTION(name, body)                                               \
	".p2align 4\n.globl " #name "\n.type " #name ", @function\n" #name \
	":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ", . - " #name "\n"

__asm__(".text\n" FUNCTION(slow_start, "nop\n pause\n pause\n lea 1(%rdi), %rax\n ret")
                FUNCTION(looping, "nop\n 1: pause\n dec %esi\n jg 1b\n lea 1(%rdi), %rax\n ret")
                        FUNCTION(held, "nop\n mov (%rdi), %eax\n inc %eax\n inc %eax\n ret")
                                FUNCTION(hopping, "pause\n 1: lea 1(%rdi), %rax\n ret")
                                        FUNCTION(side_door, "nop\n pause\n pause\n jmp 1b"));

long slow_start(long), looping(long, int), hopping(long), side_door(long);
int held(int *);

static _Atomic long rounds;
static atomic_bool done, parked;
static long (*_Atomic plugin_leaf)(long);
static int *page, gate[2];

static void on_timer(int number)
{
	for (volatile int i = 0; i < number * 100; i++)
		continue;
}

static void on_fault(int number)
{
	char byte;

	parked = true;
	/* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call */
	if (read(gate[0], &byte, 1) != 1 || mprotect(page, 4096, PROT_READ))
		_exit(number);
}

static void *hold(void *unused)
{
	if (held(page) != 2)
		abort();
	return unused;
}

static void *spin(void *unused)
{
	sigset_t none;

	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	for (long i = 0; !done; i++, rounds++)
		if (side_door(hopping(looping(slow_start(i), 2))) != i + 4 ||
		    (plugin_leaf && plugin_leaf(1) != 1000004))
			abort();
	return unused;
}

int main(void)
{
	pthread_t threads[3];
	size_t count = 0;
	sigset_t timer;
	char line[80];

	page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigemptyset(&timer);
	sigaddset(&timer, SIGPROF);
	if (pipe(gate) || sigprocmask(SIG_BLOCK, &timer, NULL))
		return 1;
	signal(SIGPROF, on_timer);
	signal(SIGSEGV, on_fault);
	setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	while (count < 2)
		pthread_create(&threads[count++], NULL, spin, NULL);
	do {
		printf("%ld\n", (long)rounds);
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			break;
		if (!strcmp(line, "load\n"))
			plugin_leaf =
				(long (*)(long))dlsym(dlopen("./plugin.so", RTLD_NOW), "leaf");
		if (!strcmp(line, "hold\n") && !pthread_create(&threads[count++], NULL, hold, NULL))
			while (!parked)
				usleep(1000);
		if (!strcmp(line, "release\n") && write(gate[1], "", 1) == 1)
			pthread_join(threads[--count], NULL);
	} while (true);
	done = true;
	while (count)
		pthread_join(threads[--count], NULL);
	return 0;
}
