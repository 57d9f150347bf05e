/* Compiled as C and as C++. The plugin's path is the argument, except in a static executable. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "shared.h"

static LATENT_DEFINE_KEY(left, false);
static LATENT_DEFINE_KEY(right, false);

static struct view (*views[3])(long id) = { view_here, library_view };
static long traced;

/* The same bytes but for the key, which tempts a linker to fold them. */
KEEP int test_left(void)
{
	return latent_unlikely(left) ? 7 : 3;
}

KEEP int test_right(void)
{
	return latent_unlikely(right) ? 7 : 3;
}

/* For the linker to collect. */
int never_called(void)
{
	return latent_unlikely(left) ? test_right() : 0;
}

static int thrice(int number)
{
	return 3 * number;
}

static void probe(void *data, long id, const char *text)
{
	CHECK(data == &traced && !strcmp(text, "text"));
	traced += id;
}

static void expect(int keys, int scaled, bool tracing)
{
	for (size_t i = 0; i < 3 && views[i]; i++) {
		traced = 0;

		struct view view = views[i](5);

		CHECK_EQ(view.keys, keys);
		CHECK_EQ(view.scaled, scaled);
		CHECK_EQ(traced, tracing ? 5 : 0);
	}
}

static void set_all(bool on)
{
	struct latent_key_change changes[] = { { &starts_off, on }, { &starts_on, !on } };

	CHECK_EQ(latent_key_set_many(changes, 2), 0);
	CHECK_EQ(on ? latent_call_update(scale, thrice) : latent_call_update(scale, NULL), 0);
	CHECK_EQ(on ? latent_tracepoint_register(shared, event, probe, &traced)
	            : latent_tracepoint_unregister(shared, event, probe, &traced),
	         0);
	expect(VIEW_KEYS(on, !on), on ? 30 : 0, on);
}

static void use_plugin(const char *path)
{
#ifdef WITHOUT_DLOPEN
	(void)path;
#else
	void *plugin = dlopen(path, RTLD_NOW);

	CHECK(plugin);

	const struct view *first = (const struct view *)dlsym(plugin, "plugin_first_view");

	CHECK_EQ(first->keys, VIEW_KEYS(true, false));
	CHECK_EQ(first->scaled, 30);
	views[2] = (struct view(*)(long))dlsym(plugin, "plugin_view");
	CHECK_EQ(latent_key_set_matching("plugins_own", true), 0);
	set_all(false);
	set_all(true);
	views[2] = NULL;
	CHECK_EQ(dlclose(plugin), 0);
#endif
}

int main(int argc, char **argv)
{
	int status;

	expect(VIEW_KEYS(false, true), 20, false);
	CHECK_EQ(latent_key_set_matching("right", true), 0);
	CHECK_EQ(test_left(), 3);
	CHECK_EQ(test_right(), 7);

	set_all(true);
	use_plugin(argv[argc - 1]);
	use_plugin(argv[argc - 1]);

	if (!fork()) {
		set_all(false);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
	expect(VIEW_KEYS(true, false), 30, true);
	set_all(false);
	return 0;
}
