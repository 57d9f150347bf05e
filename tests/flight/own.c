/* Records itself. usage: own SCENE */
#include <dlfcn.h>
#include <errno.h>
#include <latent/record.h>
#include <latent/tracepoint.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define FUNCTION __attribute__((noinline, weak))
#define OPTS(...) \
	(&(struct latent_record_opts){ .size = sizeof(struct latent_record_opts), __VA_ARGS__ })

LATENT_DEFINE_TRACEPOINT(db, read, (int, id));
LATENT_DEFINE_TRACEPOINT(db, write, (int, id));

static atomic_long rounds;
static atomic_bool done;

FUNCTION void step(void)
{
	__asm__ volatile("");
}

FUNCTION void steps(long count)
{
	while (count--)
		step();
	__asm__ volatile("");
}

FUNCTION void doze(void)
{
	CHECK(!usleep(20000));
}

FUNCTION void *who_called(void)
{
	return __builtin_return_address(0);
}

FUNCTION void *worker(void *forever)
{
	do {
		steps(3000);
		rounds++;
	} while (forever && !done);
	return NULL;
}

static void lifetime(void)
{
	unsigned char code[16];
	struct timespec before, after;
	Dl_info place, own;

	memcpy(code, (void *)step, sizeof(code));
	CHECK(latent_record_snapshot("none.latent") == -ENODATA);
	CHECK(latent_record_stop() == -ENOENT);
	CHECK(latent_record_start(OPTS(.pattern = "absent")) == -ENOENT);
	CHECK(latent_record_start(OPTS(.pattern = "a,,b")) == -EINVAL);
	CHECK(latent_record_start(OPTS(.buffer_size = 4096)) == -EINVAL);
	latent_record_mark("too early");

	CHECK(latent_record_start(NULL) == 0);
	CHECK(latent_record_start(NULL) == -EALREADY);
	steps(10);
	CHECK(dladdr(who_called(), &place) && dladdr((void *)step, &own));
	CHECK(place.dli_fbase == own.dli_fbase);
	latent_record_mark("first mark");
	clock_gettime(CLOCK_MONOTONIC, &before);
	doze();
	clock_gettime(CLOCK_MONOTONIC, &after);
	dprintf(STDOUT_FILENO, "%ld\n",
	        (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec);
	CHECK(latent_record_snapshot("absent/x.latent") == -ENOENT);
	CHECK(latent_record_snapshot("/dev/full") == -ENOSPC);
	CHECK(latent_record_snapshot("running.latent") == 0);
	steps(5);
	CHECK(latent_record_stop() == 0);
	CHECK(memcmp(code, (void *)step, sizeof(code)) == 0);
	steps(100);
	CHECK(latent_record_snapshot("stopped.latent") == 0);

	CHECK(latent_record_start(OPTS(.pattern = "step*", .exclude = "steps")) == 0);
	steps(3);
	if (!fork()) {
		steps(4);
		_exit(latent_record_snapshot("child.latent") != 0);
	}
	CHECK(wait(NULL) > 0);
	CHECK(latent_record_snapshot("again.latent") == 0);
}

static void busy(void)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		CHECK(!pthread_create(&threads[i], NULL, worker, &done));
	for (int i = 0; i < 20; i++) {
		long goal;

		CHECK(latent_record_start(OPTS(.ring_size = 128 << 10)) == 0);
		goal = rounds + 50;
		while (rounds < goal)
			usleep(100);
		CHECK(latent_record_snapshot("busy.latent") == 0);
		CHECK(latent_record_stop() == 0);
	}
	done = true;
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static void churn(void)
{
	CHECK(latent_record_start(OPTS(.ring_size = 128 << 10, .buffer_size = 2 << 20)) == 0);
	for (int i = 0; i < 200; i++) {
		pthread_t thread;
		char name[32];

		CHECK(!pthread_create(&thread, NULL, worker, NULL));
		pthread_join(thread, NULL);
		if (i < 188)
			continue;
		/* A pause does not cost the threads before it their rings. */
		snprintf(name, sizeof(name), "churn.%d.latent", i);
		CHECK(latent_record_snapshot(name) == 0);
		usleep(i == 188 ? 200000 : 0);
	}
}

/* A plugin's file is overwritten in place, as by cp, before the snapshot. */
static void replaced(void)
{
	void *plugin;

	CHECK(latent_record_start(NULL) == 0);
	plugin = dlopen("./plugin.so", RTLD_NOW);
	CHECK(plugin && !dlclose(plugin) && !truncate("plugin.so", 0));
	CHECK(latent_record_snapshot("replaced.latent") == 0);
}

/* There is no room to blank the arena, so a second start must not go on with the old events. */
static void cramped(void)
{
	struct rlimit limit;

	CHECK(latent_record_start(NULL) == 0);
	steps(10);
	CHECK(latent_record_stop() == 0 && !getrlimit(RLIMIT_AS, &limit));
	CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){ 64 << 20, limit.rlim_max }));
	CHECK(latent_record_start(NULL) == -ENOMEM);
	CHECK(!setrlimit(RLIMIT_AS, &limit) && latent_record_start(NULL) == 0);
	steps(3);
	CHECK(latent_record_snapshot("cramped.latent") == 0);
}

static void careful(void)
{
	FILE *notes = fopen("notes", "w+");

	CHECK(notes && fputs("keep this", notes) >= 0 && !fflush(notes) &&
	      !symlink("notes", "link"));
	CHECK(latent_record_start(NULL) == 0);
	CHECK(latent_record_snapshot("notes") == -EEXIST &&
	      latent_record_snapshot("link") == -EEXIST);
	CHECK(freopen("notes", "r", notes) && getc(notes) == 'k');
	CHECK(latent_record_snapshot("twice") == 0 && latent_record_snapshot("twice") == 0);
	fclose(notes);
}

static void tracepoints(void)
{
	/* The first is from a program that was built before there was that option. */
	const struct latent_record_opts *choices[] = {
		&(struct latent_record_opts){ offsetof(struct latent_record_opts, tracepoints),
		                              .tracepoints = "" },
		OPTS(.tracepoints = "db:w*"),
		OPTS(.tracepoints = ""),
	};

	CHECK(latent_record_start(OPTS(.tracepoints = "a,,b")) == -EINVAL);
	for (int i = 0; i < 3; i++) {
		CHECK(latent_record_start(choices[i]) == 0);
		step();
		latent_trace(db, read, 1);
		latent_trace(db, write, 2);
		CHECK(latent_record_snapshot((char[]){ (char)('0' + i), 0 }) == 0);
		CHECK(latent_record_stop() == 0);
	}
}

static void recorded(void)
{
	CHECK(latent_record_start(NULL) == -EBUSY);
	CHECK(latent_record_stop() == -ENOENT);
	latent_record_mark("for the command");
}

static void waiting(void)
{
	CHECK(latent_record_start(NULL) == 0);
	CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
	pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "lifetime", lifetime }, { "busy", busy },       { "churn", churn },
		{ "replaced", replaced }, { "cramped", cramped }, { "recorded", recorded },
		{ "waiting", waiting },   { "careful", careful }, { "tracepoints", tracepoints }
	};

	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	return 2;
}
