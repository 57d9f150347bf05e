#include "cli/attach/process.h"

#include <latent/call.h>
#include <latent/key.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/attach/cpu.h"
#include "cli/attach/glibc.h"
#include "cli/attach/inject.h"
#include "cli/attach/obstacle.h"
#include "cli/attach/sandbox.h"
#include "cli/base/message.h"
#include "cli/base/procfs.h"
#include "cli/symbols/entries/entries.h"
#include "cli/symbols/image.h"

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

static const struct remote_module *executable_of(const struct remote *remote)
{
	char *path = xasprintf("/proc/%d/auxv", remote->view);
	FILE *file = fopen(path, "rbe");
	Elf64_auxv_t item = { 0 };

	while (file && item.a_type != AT_ENTRY && fread(&item, sizeof(item), 1, file))
		continue;
	if (file)
		fclose(file);
	free(path);
	return item.a_type == AT_ENTRY ? remote_module_at(remote, item.a_un.a_val) : NULL;
}

static const char *on_or_off(bool on)
{
	return on ? "on" : "off";
}

static const char *plain_state(const struct remote *remote, uint64_t site,
                               const struct inventory_item *item)
{
	uint32_t code;
	const void *original = image_at(binary_image(item->binary),
	                                item->address + (uint64_t)item->lead, sizeof(code), 1);

	if (!strcmp(item->state, STATE_NEVER))
		return item->state;
	return original && remote_read(remote, site, &code, sizeof(code))
	               ? on_or_off(memcmp(&code, original, sizeof(code)) != 0 &&
	                           cpu_site_is_on(code))
	               : "?";
}

static const char *live_state(const struct remote *remote, const struct remote_module *module,
                              const struct inventory_item *item)
{
	uint64_t address = module->bias + item->address, object;
	struct latent_item live;
	struct latent_call call;
	struct latent_key key; /* a tracepoint starts with one */
	uint32_t code;

	if (item->is_plain || item->is_probe)
		return plain_state(remote, address + (uint64_t)item->lead, item);
	if (!strcmp(item->kind, "function"))
		return remote_read(remote, address, &code, sizeof(code))
		               ? on_or_off(cpu_site_is_on(code))
		               : "?";
	if (!remote_read(remote, address, &live, sizeof(live)))
		return "?";
	object = (uintptr_t)live.object;
	if (!strcmp(item->kind, "call"))
		return remote_read(remote, object, &call, sizeof(call)) ? on_or_off(call.target)
		                                                        : "?";
	return remote_read(remote, object, &key, sizeof(key)) ? on_or_off(key.state) : "?";
}

void process_inventory(inventory *items, binary_array *binaries, const struct remote *remote)
{
	array_for_each(module, &remote->modules) {
		struct binary *binary = open_binary(remote, module);
		size_t first = items->count;

		if (!binary)
			continue;
		array_push(binaries, binary);
		inventory_add(items, binary, module == executable_of(remote));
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
	bool found;
	int fd;

	if (entries->version)
		return entries->start != entries->stop;
	fd = remote_module_open(remote, module);
	found = file_has_section(fd, PLAIN_SITES_SECTION);
	close(fd);
	return found;
}

bool process_has_sites(const struct remote *remote)
{
	/* Its libraries may have some. */
	if (glibc_is_starting(remote))
		return true;
	array_for_each(module, &remote->modules)
		if (module->tables[LATENT_NOTE_TRACEPOINTS].version || has_sites(remote, module))
			return true;
	return false;
}

static char *find_plain_refusal(const struct remote *remote)
{
	const struct remote_module *module = executable_of(remote);
	struct binary *binary = module ? open_binary(remote, module) : NULL;
	const char *refusal = binary ? binary_entries_refusal(binary) : "cannot be read";

	binary_close(binary);
	return refusal ? xasprintf("process %d has no function with a site, and its executable %s\n"
	                           "--libcalls records its calls into libraries.",
	                           remote->pid, refusal)
	               : NULL;
}

/* Why it cannot be recorded and, on a second line, any fix. Allocated; NULL if it can be. */
static char *find_hindrance(const struct remote *remote, bool is_bare, unsigned syscalls)
{
	const char *cannot_load =
		remote->control_address ? NULL : inject_obstacle(remote, !syscalls);
	char *obstacle = obstacle_find(remote->view);

	if (obstacle)
		return obstacle;
	if (is_bare && (obstacle = find_plain_refusal(remote)))
		return obstacle;
	if (cannot_load)
		return xasprintf("cannot attach to process %d: %s", remote->pid, cannot_load);
	return syscalls ? sandbox_obstacle(remote, syscalls) : NULL;
}

/* Whatever seems to be wrong with a program that has gone meanwhile, that is the reason. */
char *process_refusal(const struct remote *remote, bool is_bare, unsigned syscalls)
{
	char *refusal = find_hindrance(remote, is_bare, syscalls);
	const char *fate = remote_fate(remote);

	if (!fate)
		return refusal;
	free(refusal);
	return xasprintf("cannot attach to process %d: it %s", remote->pid, fate);
}

static bool diagnose_refusal(struct diagnosis *diagnosis, const struct remote *remote)
{
	char *fix = process_refusal(remote, !process_has_sites(remote),
	                            SYSCALL_ALWAYS | SYSCALL_ATTACH | SYSCALL_VALUES),
	     *text = strsep(&fix, "\n");

	if (!text)
		return false;
	diagnosis_add(diagnosis, FINDING_ERROR, fix, "%s", text);
	free(text);
	return true;
}

void diagnose_process(struct diagnosis *diagnosis, const struct remote *remote)
{
	array_for_each(module, &remote->modules) {
		struct binary *binary = open_binary(remote, module);

		if (!binary)
			continue;
		if (!diagnose_sites(diagnosis, binary, basename(module->path)) &&
		    module == executable_of(remote))
			diagnose_entries(diagnosis, binary, basename(module->path));
		binary_close(binary);
	}
	if (diagnose_refusal(diagnosis, remote))
		return;
	if (remote->control_address)
		diagnosis_add(diagnosis, FINDING_OK, NULL, "the runtime is loaded");
	else
		diagnosis_add(diagnosis, FINDING_NOTE,
		              "`latent cc --link-runtime` saves that pause.",
		              "the runtime is not loaded, so the first attach will load it");
	if (proc_status_number(remote->view, "Seccomp"))
		diagnosis_add(diagnosis, FINDING_OK, NULL,
		              "its seccomp filter harms no call that latent makes");
}
