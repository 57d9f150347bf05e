/* Modules that come and go, or have no names. Arguments: a plugin, and a stripped copy of it. */
#include <dlfcn.h>
#include <pthread.h>

#include "common.h"

static int (*plugin_work)(int);
static long entries;

static void *load(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	CHECK(plugin && (plugin_work = dlsym(plugin, "plugin_work")));
	return plugin;
}

static void loaded_later(const char *path)
{
	struct latent_hook_opts opts = options(NULL, count, NULL, &entries);
	long both = 0;
	struct latent_hook *by_name =
		attach_with(options("plugin_*", count, count, &both), LATENT_HOOK_PENDING);
	struct latent_hook *by_module;

	opts.module = "libplugin";
	opts.exclude = "start,plugin_work";
	by_module = attach_with(opts, LATENT_HOOK_PENDING);
	for (int i = 0; i < 20; i++) {
		void *plugin;

		both = entries = 0;
		plugin = load(path);
		CHECK(both == 4 && entries == 1);
		CHECK_EQ(plugin_work(1), 4);
		CHECK(both == 8 && entries == 2 && sites_of(by_name) == 2);
		dlclose(plugin);
		if (i % 2)
			CHECK_EQ(sites_of(by_name) + sites_of(by_module), 0);
	}
	DETACH(by_name);
	DETACH(by_module);
}

static void stripped(const char *path)
{
	void *plugin = load(path);
	const void *address = plugin_work;
	struct latent_hook_opts opts = options("plugin_hidden", count, NULL, &entries);
	struct latent_hook *hook;

	CHECK_EQ(latent_hook_attach(&opts, &hook), -ENODATA);
	opts.pattern = "*@libstripped";
	opts.exclude = "plugin_hidden";
	CHECK_EQ(latent_hook_attach(&opts, &hook), -ENODATA);
	opts.exclude = NULL;
	hook = attach_with(opts, 0);
	CHECK_EQ(sites_of(hook), 3);
	opts.pattern = "plugin_*";
	CHECK_EQ(latent_hook_update(hook, &opts), 0);
	CHECK_EQ(sites_of(hook), 1);

	opts.pattern = NULL;
	opts.addresses = &address;
	opts.address_count = 1;
	CHECK_EQ(latent_hook_update(hook, &opts), 0);
	entries = 0;
	plugin_work(1);
	CHECK_EQ(entries, 1);

	/* An address means nothing once its module has gone, whatever is loaded there next. */
	dlclose(plugin);
	plugin = load(path);
	CHECK(entries == 1 && sites_of(hook) == 0);
	dlclose(plugin);
	DETACH(hook);
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(argc == 3 && !pthread_create(&thread, NULL, idle, NULL));
	loaded_later(argv[1]);
	stripped(argv[2]);
	return 0;
}
