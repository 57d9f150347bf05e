/* Loads the plugins named, from keyed.c, and prints how many copies of the runtime act. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "abi/control.h"
#include "check.h"
#include "latent/note.h"

static int copies, acting;
static int (*try_set_keys)(const char *pattern, int on);

static void count_notes(const char *at, const char *end)
{
	while (at < end) {
		const ElfW(Nhdr) *header = (const void *)at;
		const char *owner = at + sizeof(*header);
		const struct latent_note *note =
			(const void *)(owner + (header->n_namesz + 3) / 4 * 4);

		if (!strcmp(owner, LATENT_NOTE_OWNER) && header->n_type == LATENT_NOTE_RUNTIME) {
			const struct control *control =
				(const void *)((char *)&note->start + note->start);

			CHECK(note->version == CONTROL_VERSION && control->state != CONTROL_IDLE);
			CHECK_EQ(control->state == CONTROL_ACTING, copies++ == 0);
			acting += control->state == CONTROL_ACTING;
			if (control->state == CONTROL_ACTING)
				try_set_keys = control->try_set_keys;
		}
		at = (const char *)note + (header->n_descsz + 3) / 4 * 4;
	}
}

static int count_module(struct dl_phdr_info *info, size_t size, void *data)
{
	(void)size, (void)data;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const char *start = (const char *)info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;

		if (info->dlpi_phdr[i].p_type == PT_NOTE)
			count_notes(start, start + info->dlpi_phdr[i].p_filesz);
	}
	return 0;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int keys = 0;

	CHECK_EQ(pthread_create(&thread, NULL, idle, NULL), 0);
	for (int i = 1; i < argc; i++) {
		/*
		 * The second load starts from the file's code again, probably at
		 * the same address.
		 */
		for (int again = 0; again < 2; again++) {
			void *plugin = dlopen(argv[i], RTLD_NOW);

			CHECK(plugin);

			int (*turn_all)(_Bool) = (int (*)(_Bool))dlsym(plugin, "turn_all");

			CHECK_EQ(turn_all(0), 0);
			keys = turn_all(1);
			if (!again)
				dlclose(plugin);
		}
	}
	dl_iterate_phdr(count_module, NULL);
	CHECK(try_set_keys && try_set_keys("*", 0) == 0);
	printf("%d copies, %d acting, %d keys\n", copies, acting, keys);
	return 0;
}
