/* A plugin with a tracepoint in its constructor and destructor; with HOST, what loads it twice. */
#ifdef HOST
#include <dlfcn.h>

int main(void)
{
	for (int i = 0; i < 2; i++) {
		void *plugin = dlopen("./greeter.so", RTLD_NOW);

		if (!plugin || dlclose(plugin))
			return 1;
	}
	return 0;
}
#else
#include <latent/tracepoint.h>

LATENT_DEFINE_TRACEPOINT(plugin, says, (const char *, word));

__attribute__((constructor)) static void construct(void)
{
	latent_trace(plugin, says, "hello");
}

__attribute__((destructor)) static void destruct(void)
{
	latent_trace(plugin, says, "bye");
}
#endif
