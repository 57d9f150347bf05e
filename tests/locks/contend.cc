/* Each scene makes threads wait for a known holder. The program prints what it measured. */
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <linux/futex.h>
#include <mutex>
#include <poll.h>
#include <shared_mutex>
#include <string>
#include <sys/syscall.h>
#include <thread>
#include <threads.h>
#include <unistd.h>
#include <vector>

#define APART __attribute__((noinline))

std::mutex table, queue, calm, busy;
std::recursive_mutex again;
std::timed_mutex timed;
std::shared_mutex catalog;
mtx_t ledger;
static std::condition_variable ready;
static std::atomic<long> holder, waiter, total;

static long now()
{
	return std::chrono::steady_clock::now().time_since_epoch().count();
}

static bool is_asleep(long tid)
{
	FILE *file = fopen(("/proc/" + std::to_string(tid) + "/stat").c_str(), "r");
	char state = 0;

	if (file && fscanf(file, "%*d %*s %c", &state) != 1)
		state = 0;
	if (file)
		fclose(file);
	return state == 'S';
}

/* Called with the lock held. It returns once the other thread has waited for 50 ms. */
static APART void dawdle()
{
	holder = syscall(SYS_gettid);
	while (!waiter || !is_asleep(waiter))
		usleep(1000);
	usleep(50000);
}

struct Cache {
	__attribute__((always_inline)) static void compact()
	{
		std::lock_guard<std::mutex> guard(table); // compact
		dawdle();
	}
};

APART void maintain()
{
	Cache::compact();
	total++;
}

APART void lookup()
{
	std::lock_guard<std::mutex> guard(table); // lookup
	total++;
}

APART void scan()
{
	std::shared_lock<std::shared_mutex> guard(catalog);
	dawdle();
}

APART void rebuild()
{
	std::unique_lock<std::shared_mutex> guard(catalog);
	dawdle();
}

APART void insert()
{
	std::unique_lock<std::shared_mutex> guard(catalog);
	total++;
}

APART void find()
{
	std::shared_lock<std::shared_mutex> guard(catalog);
	total++;
}

APART void enter_again()
{
	std::lock_guard<std::recursive_mutex> guard(again);
	total++;
}

APART void enter_twice()
{
	std::lock_guard<std::recursive_mutex> guard(again);
	enter_again();
	dawdle();
}

APART void keep_timed()
{
	while (!timed.try_lock())
		;
	holder = syscall(SYS_gettid);
	while (!total)
		usleep(1000);
	timed.unlock();
}

APART void give_up()
{
	total += !timed.try_lock_for(std::chrono::milliseconds(50));
}

/* The mutex is free while this sleeps, and it is the holder again afterwards. */
APART void consume()
{
	std::unique_lock<std::mutex> guard(queue);
	ready.wait_for(guard, std::chrono::milliseconds(300), [] { return false; });
	dawdle();
}

APART void produce()
{
	std::lock_guard<std::mutex> guard(queue);
	total++;
}

/* The wait for the condition times out at once. */
APART void audit()
{
	struct timespec past = { 0, 0 };
	cnd_t never;

	cnd_init(&never);
	mtx_lock(&ledger); // audit
	cnd_timedwait(&never, &ledger, &past);
	dawdle();
	mtx_unlock(&ledger);
	cnd_destroy(&never);
}

APART void book()
{
	if (mtx_trylock(&ledger) != thrd_success)
		mtx_lock(&ledger);
	mtx_unlock(&ledger);
	total++;
}

APART void keep_for_ever()
{
	table.lock();
	dawdle();
	usleep(200000);
	printf("0 %ld\n", holder.load());
	fflush(stdout);
	_exit(0);
}

APART void keep_until_told()
{
	table.lock();
	puts("held");
	fflush(stdout);
	/* These long holds show the test when the recording has begun. */
	for (struct pollfd input = { 0, POLLIN, 0 }; !poll(&input, 1, 0);) {
		std::lock_guard<std::mutex> guard(calm);
		usleep(1000);
	}
	getchar();
	dawdle();
	table.unlock();
	total++;
}

APART void bare_futex()
{
	struct timespec limit = { 0, 50000000 };
	int word = 0;

	total += syscall(SYS_futex, &word, FUTEX_WAIT, 0, &limit);
}

static void play(void (*hold)(), void (*wait)())
{
	holder = waiter = total = 0;
	std::thread thread(hold);

	while (!holder)
		usleep(1000);
	waiter = syscall(SYS_gettid);
	long start = now();

	wait();
	printf("%ld %ld\n", now() - start, holder.load());
	fflush(stdout);
	thread.join();
}

static APART void count(std::mutex &mutex, long *counter)
{
	std::lock_guard<std::mutex> guard(mutex);
	++*counter;
}

static void crowd(std::mutex &mutex, int threads, int rounds)
{
	std::vector<std::thread> all((size_t)threads);
	long counter = 0;

	for (auto &thread : all)
		thread = std::thread([&] {
			for (int i = 0; i < rounds; i++)
				count(mutex, &counter);
		});
	for (auto &thread : all)
		thread.join();
	printf("%ld 0\n", counter);
}

int main(int, char **argv)
{
	std::string scene = argv[1];

	if (scene == "mutex")
		play(maintain, lookup);
	if (scene == "reader")
		play(scan, insert);
	if (scene == "writer")
		play(rebuild, find);
	if (scene == "recursive")
		play(enter_twice, enter_again);
	if (scene == "timed")
		play(keep_timed, give_up);
	if (scene == "condition")
		play(consume, produce);
	if (scene == "c11" && mtx_init(&ledger, mtx_plain) == thrd_success)
		play(audit, book);
	if (scene == "stuck")
		play(keep_for_ever, lookup);
	if (scene == "futex")
		bare_futex();
	if (scene == "calm")
		crowd(calm, 1, 1000000);
	if (scene == "crowd")
		crowd(busy, 4, 100000);
	if (scene == "attach") {
		play(keep_until_told, lookup);
		crowd(calm, 1, 1000000);
		play(maintain, lookup);
		getchar();
		lookup();
	}
}
