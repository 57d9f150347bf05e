/* The list of modules, against the real loader. PLAIN and SILENT are plugins without notes. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>

#include "check.h"
#include "module/file.h"

#define MANY 200

static int added, removed, fresh, before_constructors;
static char folder[] = "/tmp/latent-test-XXXXXX";

static void *find_constructed(const struct module *module)
{
	struct module_file file;

	if (module_file_open(module, &file))
		return NULL;

	const ElfW(Shdr) *bss = module_file_section(&file, ".bss", NULL);
	void *last =
		bss ? (void *)(module->bias + bss->sh_addr + bss->sh_size - sizeof(int)) : NULL;

	CHECK(bss && !module_file_contents(&file, bss) && !module_file_section(&file, ".bss", bss));
	module_file_close(&file);
	return last;
}

static void on_added(struct module *module)
{
	CHECK(module_locked() && !module->state[MODULE_RECORD] && module->path[0] == '/');
	CHECK(module_at(module->start) == module && module_at(module->end - 1) == module);
	module->state[MODULE_RECORD] = module;
	added++;
	fresh += module->fresh;
	if (strstr(module->path, "plain"))
		before_constructors += !*(int *)find_constructed(module);
}

static void on_removed(struct module *module)
{
	CHECK(module->state[MODULE_RECORD] == module);
	for_each_module(each)
		CHECK(each != module);
	removed++;
}

static void expect(int new_added, int new_fresh, int new_removed)
{
	CHECK_EQ(module_run(NULL, NULL), 0);
	CHECK_EQ(added, new_added);
	CHECK_EQ(fresh, new_fresh);
	CHECK_EQ(removed, new_removed);
	added = fresh = removed = 0;
}

static void *load(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW);

	CHECK(handle);
	return handle;
}

static const char *path_in_folder(int number)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%d.so", folder, number);
	return path;
}

static const char *copy(const char *from, int number)
{
	const char *path = path_in_folder(number);

	unlink(path);

	int in = open(from, O_RDONLY), out = open(path, O_WRONLY | O_CREAT, 0700);

	CHECK(in >= 0 && out >= 0 && sendfile(out, in, NULL, INT_MAX) > 0);
	close(in);
	close(out);
	return path;
}

static int check_executable(void *unused)
{
	const struct module *first = module_first();

	CHECK(first->executable && first == module_at((uintptr_t)check_executable));
	CHECK(!strcmp(module_name(first), "test-module-list") && first->build_id_size);
	CHECK(first->tables[LATENT_NOTE_RUNTIME].start && !module_at((uintptr_t)&unused));
	CHECK_EQ(module_run(NULL, NULL), -EDEADLK);
	CHECK_EQ(module_try_run(NULL, NULL), -EAGAIN);
	return 7;
}

/* SILENT has no _init(), so nothing tells the runtime that it came or went. */
static void test_reload(const char *path, int is_fresh)
{
	void *handle = load(path);

	expect(1, is_fresh, 0);
	dlclose(handle);
	handle = load(path);
	expect(1, is_fresh, 1);

	/* A load that fails moves the loader's counters just as a reload does. */
	dlclose(load(strcmp(path, PLAIN) ? copy(SILENT, 0) : SILENT));
	expect(0, 0, 0);

	dlclose(handle);
	CHECK_EQ(module_try_run(NULL, NULL), 0);
	CHECK_EQ(removed, 1);
	expect(0, 0, 1);
}

static int open_file(void *address)
{
	struct module_file file;
	int err = module_file_open(module_at((uintptr_t)address), &file);

	module_file_close(&file);
	return err;
}

static void test_files(void)
{
	copy(PLAIN, 0);
	CHECK_EQ(chdir(folder), 0);

	void *handle = load("./0.so"), *inside = dlsym(handle, "constructed");

	CHECK_EQ(chdir("/"), 0);
	CHECK_EQ(module_run(open_file, inside), 0);
	copy(REBUILT, 0);
	CHECK_EQ(module_run(open_file, inside), -ESTALE);
	unlink(path_in_folder(0));
	CHECK_EQ(module_run(open_file, inside), -ENOENT);
	dlclose(handle);
	expect(1, 1, 1);
}

static void test_many(void)
{
	void *handles[MANY];

	for (int i = 0; i < MANY; i++) {
		handles[i] = load(copy(PLAIN, i));
		unlink(path_in_folder(i));
	}
	expect(MANY, MANY, 0);
	for (int half = 0; half < 2; half++) {
		for (int i = half; i < MANY; i += 2)
			dlclose(handles[i]);
		expect(0, 0, MANY / 2);
	}
}

static atomic_int cycles;

static void *load_and_unload(void *unused)
{
	for (; cycles < 300; cycles++)
		dlclose(load(cycles % 2 ? PLAIN : SILENT));
	return unused;
}

static int read_everything(void *unused)
{
	(void)unused;
	for_each_module(module)
		CHECK(!memcmp((void *)module->start, ELFMAG, SELFMAG));
	return 0;
}

static void test_race_with_dlclose(void)
{
	pthread_t thread;

	CHECK_EQ(pthread_create(&thread, NULL, load_and_unload, NULL), 0);
	while (cycles < 300)
		CHECK_EQ(module_run(read_everything, NULL), 0);
	pthread_join(thread, NULL);
	CHECK_EQ(module_run(NULL, NULL), 0);
	CHECK(added >= 150 && added == removed);
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(void)
{
	static struct module_watcher watcher = { .added = on_added, .removed = on_removed };
	pthread_t thread;

	CHECK(mkdtemp(folder));
	module_watch(&watcher);
	CHECK(added >= 3);
	expect(added, added, 0);
	CHECK_EQ(module_run(check_executable, NULL), 7);

	CHECK_EQ(pthread_create(&thread, NULL, idle, NULL), 0);
	test_reload(PLAIN, 1);
	CHECK_EQ(before_constructors, 2);
	test_reload(SILENT, 0);
	test_files();
	test_many();
	CHECK_EQ(rmdir(folder), 0);
	test_race_with_dlclose();
	return 0;
}
