#include "cli/attach/code.h"

#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "common/glibc.h"

#define CODE_ALIGN 16

const uint8_t loader_image[] = {
#include "loader.inc"
};
const size_t loader_image_size = sizeof(loader_image);

static size_t code_size(void)
{
	return code_label(0, borrow_end);
}

static bool holds(const struct remote *remote, uint64_t address, size_t size)
{
	uint8_t theirs[sizeof(loader_image)];

	return address && remote_read(remote, address, theirs, size) &&
	       !memcmp(theirs, loader_image, size);
}

/* The rest of the page in which a module's code ends. Nothing runs there, and nothing reads it. */
static uint64_t slack_of(const struct remote_module *module)
{
	uint64_t start = align_up(module->code_end, CODE_ALIGN);
	bool fits = start + align_up(code_size(), sizeof(long)) <=
	            align_up(module->code_end, (uint64_t)getpagesize());

	return fits && module->path[0] == '/' && module->code_end < module->end ? start : 0;
}

static bool is_of_glibc(const struct remote_module *module)
{
	const char *name = basename(module->path);

	return is_glibc_part(name, "libc") || starts_with(name, "ld-");
}

/* The first module and glibc's come first, since they are never unloaded. */
static uint64_t find_slack(const struct remote *remote)
{
	uint64_t other = 0;

	array_for_each(module, &remote->modules) {
		if (slack_of(module) && (module == remote->modules.items || is_of_glibc(module)))
			return slack_of(module);
		other = slack_of(module) ?: other;
	}
	return other;
}

static uint64_t find_loader(const struct remote *remote)
{
	/* The kernel may have merged it with a neighbour below. */
	array_for_each(mapping, &remote->mappings)
		if (mapping->executable && !mapping->path &&
		    holds(remote, mapping->end - LOADER_DATA, sizeof(loader_image)))
			return mapping->end - LOADER_DATA;
	return 0;
}

void code_find(struct remote *remote)
{
	uint64_t in_runtime = remote->control_address ? (uintptr_t)remote->control.borrow_entry : 0;
	uint64_t written = remote->code.use->slack;

	/* That of another release may differ. */
	remote->code.runtime = holds(remote, in_runtime, code_size()) ? in_runtime : 0;
	remote->code.loader = find_loader(remote);
	/* A library that has come since does not move a copy that is written. */
	if (written && !holds(remote, written, code_size()))
		written = remote->code.use->slack = 0;
	remote->code.slack = written ?: find_slack(remote);
}

bool code_write(const struct remote *remote, int tid, uint64_t address, const void *from,
                size_t size)
{
	if (remote_write(remote, address, from, size))
		return true;
	for (size_t at = 0; at < size; at += sizeof(long)) {
		long word;

		/* Reading fails after an exec, so the address is never used in another program. */
		if (!remote_read(remote, address + at, &word, sizeof(word)))
			return false;
		memcpy(&word, (const char *)from + at, min(size - at, sizeof(word)));
		if (ptrace(PTRACE_POKETEXT, tid, address + at, word))
			return false;
	}
	return true;
}

uint64_t code_get(const struct remote *remote, int tid)
{
	struct code_use *use = remote->code.use;
	uint64_t slack = remote->code.slack;

	if (remote->code.runtime || remote->code.loader)
		return remote->code.runtime ?: remote->code.loader;
	if (!slack || holds(remote, slack, code_size()))
		return slack;
	if (remote_read(remote, slack, use->slack_before, code_size()) &&
	    code_write(remote, tid, slack, loader_image, code_size()))
		use->slack = slack;
	return use->slack;
}

bool code_is_label(const struct remote *remote, uint64_t address, const void *label)
{
	uint64_t code = address - code_label(0, label);

	return code && (code == remote->code.runtime || code == remote->code.loader ||
	                code == remote->code.slack);
}

bool code_holds(const struct remote *remote, uint64_t address)
{
	const uint64_t copies[] = { remote->code.runtime, remote->code.loader, remote->code.slack };

	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		if (copies[i] && address - copies[i] < code_label(0, borrow_end))
			return true;
	return false;
}

void code_add_stray(const struct remote *remote, struct stray stray)
{
	struct code_use *use = remote->code.use;

	if (stray.code != remote->code.runtime && use->stray_count < MAX_STRAYS)
		use->strays[use->stray_count++] = stray;
}

void code_remove_stray(const struct remote *remote, uint64_t frame)
{
	struct code_use *use = remote->code.use;

	for (size_t i = use->stray_count % MAX_STRAYS; i--;)
		if (use->strays[i].frame == frame)
			use->strays[i] = use->strays[--use->stray_count];
}
