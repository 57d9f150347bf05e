#include "cli/inspect/process.h"

#include <latent/call.h>
#include <latent/key.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/attach/cpu.h"
#include "cli/attach/inject.h"
#include "cli/attach/obstacle.h"
#include "cli/record/procfs.h"

#define NO_SITES "process %d has no function with a site"
#define FIX_NO_SITES \
	"Build it with `latent cc`, as in CC=\"latent cc gcc\", and start it again; or record its calls into libraries with --libcalls."

static struct binary *open_binary(const struct remote *remote, const struct remote_module *module)
{
	int fd = remote_module_open(remote, module);
	struct binary *binary = NULL;

	if (fd < 0)
		return NULL;
	if (binary_open_fd(fd, module->path, &binary))
		binary = NULL;
	close(fd);
	return binary;
}

static const char *live_state(const struct remote *remote, const struct remote_module *module,
                              const struct item *item)
{
	uint64_t address = module->bias + item->address;
	struct latent_item live;
	struct latent_call call;
	struct latent_key key; /* a tracepoint starts with one */
	uint32_t code;

	if (!strcmp(item->kind, "function")) {
		if (!remote_read(remote, address, &code, sizeof(code)))
			return "?";
		return cpu_site_is_on(code) ? "on" : "off";
	}
	if (!remote_read(remote, address, &live, sizeof(live)))
		return "?";
	if (!strcmp(item->kind, "call"))
		return !remote_read(remote, (uintptr_t)live.object, &call, sizeof(call)) ? "?"
		       : call.target                                                     ? "on"
		                                                                         : "off";
	return !remote_read(remote, (uintptr_t)live.object, &key, sizeof(key)) ? "?"
	       : key.state                                                     ? "on"
	                                                                       : "off";
}

void process_inventory(inventory *items, binary_array *binaries, const struct remote *remote)
{
	array_for_each(module, &remote->modules) {
		struct binary *binary = open_binary(remote, module);
		size_t first = items->count;

		if (!binary)
			continue;
		array_push(binaries, binary);
		inventory_add(items, binary);
		for (size_t i = first; i < items->count; i++)
			items->items[i].state = live_state(remote, module, &items->items[i]);
	}
}

void binaries_close(binary_array *binaries)
{
	array_for_each(binary, binaries)
		binary_close(*binary);
	array_free(binaries);
}

static bool has_sites(const struct remote *remote, const struct remote_module *module)
{
	const struct remote_table *entries = &module->tables[LATENT_NOTE_ENTRIES];
	struct binary *binary;
	bool found;

	if (entries->start != entries->stop)
		return true;
	binary = open_binary(remote, module);
	found = binary && binary_sites(binary)->count;
	if (binary)
		binary_close(binary);
	return found;
}

static bool has_anything_to_record(const struct remote *remote)
{
	array_for_each(module, &remote->modules)
		if (module->tables[LATENT_NOTE_TRACEPOINTS].version || has_sites(remote, module))
			return true;
	return false;
}

/*
 * An error for @diagnosis, or for the user if that is NULL.
 * Frees @text, whose second line is the fix.
 */
static bool refuse(struct diagnosis *diagnosis, char *text)
{
	static char fix[256];
	int length = (int)strcspn(text, "\n");

	snprintf(fix, sizeof(fix), "%s", text + length + !!text[length]);
	if (diagnosis)
		diagnosis_add(diagnosis, FINDING_ERROR, *fix ? fix : NULL, "%.*s", length, text);
	else
		print_error("%s", text);
	free(text);
	return false;
}

static bool check_basics(struct diagnosis *diagnosis, const struct remote *remote, bool libcalls)
{
	const char *cannot_load = remote->control_address ? NULL : inject_obstacle(remote);
	char *obstacle = obstacle_find(remote->view);

	if (obstacle)
		return refuse(diagnosis, obstacle);
	if (!libcalls && !has_anything_to_record(remote))
		return refuse(diagnosis, xasprintf(NO_SITES "\n" FIX_NO_SITES, remote->pid));
	if (cannot_load)
		return refuse(diagnosis, xasprintf("cannot attach to process %d: %s", remote->pid,
		                                   cannot_load));
	return true;
}

bool process_can_be_recorded(const struct remote *remote, bool libcalls)
{
	return check_basics(NULL, remote, libcalls);
}

void diagnose_process(struct diagnosis *diagnosis, const struct remote *remote)
{
	array_for_each(module, &remote->modules) {
		struct binary *binary = open_binary(remote, module);

		if (!binary)
			continue;
		diagnose_sites(diagnosis, binary, basename(module->path));
		binary_close(binary);
	}
	if (!check_basics(diagnosis, remote, false))
		return;
	if (remote->control_address)
		diagnosis_add(diagnosis, FINDING_OK, NULL, "the runtime is loaded");
	else
		diagnosis_add(diagnosis, FINDING_NOTE,
		              "`latent cc --link-runtime` saves that pause.",
		              "the runtime is not loaded, so the first attach will load it");
	if (proc_status_number(remote->view, "Seccomp"))
		diagnosis_add(
			diagnosis, FINDING_NOTE,
			"A filter that kills must allow memfd_create, mmap, mprotect, mremap, madvise, munlock and membarrier.",
			"it has a seccomp filter");
}
