/*
 * In the manner of hackbench: in each group, every sender writes 100-byte messages to every
 * receiver. The tasks take turns on one thread and their pipes are in memory, since the kernel's
 * would bury the tracepoints in noise. Prints the nanoseconds for each message.
 *
 * usage: messages off|direct|iterator
 */
#include <latent/tracepoint.h>
#include <stdio.h>
#include <string.h>

#include "../timing.h"

#define GROUPS 10
#define TASKS 20 /* senders in a group, and as many receivers */
#define MESSAGE 100
#define ROUNDS 500

LATENT_DEFINE_TRACEPOINT(sched, switch_to, (int, task), (int, group));
LATENT_DEFINE_TRACEPOINT(sched, wakeup, (int, task), (int, group));
LATENT_DEFINE_TRACEPOINT(pipe, write, (int, task), (int, size));
LATENT_DEFINE_TRACEPOINT(pipe, read, (int, task), (int, size));

struct pipe {
	int count;
	char messages[TASKS][MESSAGE];
};

static struct pipe pipes[GROUPS][TASKS];
static unsigned long events, received;

static void probe(void *data, int first, int second)
{
	static int log[1024][2];
	unsigned long at = (*(unsigned long *)data)++ % 1024;

	log[at][0] = first;
	log[at][1] = second;
	__asm__ volatile("" : : "r"(log) : "memory");
}

__attribute__((noinline)) static void send_all(int group, int sender)
{
	char message[MESSAGE] = { 1, (char)sender };

	latent_trace(sched, switch_to, sender, group);
	for (int receiver = 0; receiver < TASKS; receiver++) {
		struct pipe *pipe = &pipes[group][receiver];

		latent_trace(pipe, write, receiver, MESSAGE);
		memcpy(pipe->messages[pipe->count], message, MESSAGE);
		if (!pipe->count++)
			latent_trace(sched, wakeup, receiver, group);
	}
}

__attribute__((noinline)) static void receive_all(int group, int receiver)
{
	struct pipe *pipe = &pipes[group][receiver];

	latent_trace(sched, switch_to, TASKS + receiver, group);
	for (int i = 0; i < pipe->count; i++) {
		latent_trace(pipe, read, receiver, MESSAGE);
		for (int byte = 0; byte < MESSAGE; byte += 10)
			received += (unsigned char)pipe->messages[i][byte];
	}
	pipe->count = 0;
}

/* The iterator is had by taking the short cut away from a tracepoint that has one probe. */
#define LISTEN(provider, name, iterate)                                         \
	do {                                                                    \
		if (latent_tracepoint_register(provider, name, probe, &events)) \
			return 1;                                               \
		if (iterate)                                                    \
			LATENT_TRACEPOINT(provider, name).direct = NULL;        \
	} while (0)

static int listen_to_all(bool iterate)
{
	LISTEN(sched, switch_to, iterate);
	LISTEN(sched, wakeup, iterate);
	LISTEN(pipe, write, iterate);
	LISTEN(pipe, read, iterate);
	return 0;
}

int main(int argc, char **argv)
{
	const unsigned long messages = (unsigned long)ROUNDS * GROUPS * TASKS * TASKS;
	bool on = argc > 1 && strcmp(argv[1], "off") != 0;

	if (on && listen_to_all(!strcmp(argv[1], "iterator")))
		return 1;

	double start = now_ns();

	for (int turn = 0; turn < ROUNDS * GROUPS; turn++) {
		for (int task = 0; task < TASKS; task++)
			send_all(turn % GROUPS, task);
		for (int task = 0; task < TASKS; task++)
			receive_all(turn % GROUPS, task);
	}
	printf("%f\n", (now_ns() - start) / (double)messages);
	return received != messages || (on && events < 2 * messages);
}
