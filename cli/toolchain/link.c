#include "cli/toolchain/link.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/symbols/image.h"
#include "cli/toolchain/finish.h"
#include "cli/toolchain/install.h"
#include "cli/toolchain/probe.h"
#include "cli/toolchain/process.h"
#include "cli/toolchain/support.h"

/*
 * The number of sites is known only after the link, which is repeated if the space for their stubs
 * was too little. It counts towards RLIMIT_AS and mlockall(), so the guess is generous only up to
 * 16,000 sites. Larger inputs are mostly debug information.
 */
#define STUB_GUESS_MIN (64UL << 10)
#define STUB_GUESS_GENEROUS (256UL << 10)
#define STUB_GUESS_MAX (8UL << 20)

/* Returns the folder that was added to the run path, or NULL. */
static const char *add_runtime(const struct compiler *compiler, bool forced, string_array *flags)
{
	const struct request *request = &compiler->request;
	const char *file = request->is_static ? "liblatent.a" : "liblatent.so";
	char *library = install_library(compiler->target, file);
	char *folder;

	if (!library && forced)
		die("--link-runtime and --promote need %s for %s, which is not beside the latent command\n"
		    "Build and install the library for that CPU.",
		    file, compiler->target->name);
	if (!library || (request->no_libc && request->is_static && !forced)) {
		free(library);
		return NULL;
	}
	if (request->is_static) {
		if (forced)
			push(flags, "-Wl,-u,latent_module_init");
		push(flags, "-Xlinker", library);
		return NULL;
	}
	folder = xstrndup(library, (size_t)(strrchr(library, '/') - library));
	push(flags, forced ? "-Wl,--push-state,--no-as-needed,-Bdynamic"
	                   : "-Wl,--push-state,--as-needed,-Bdynamic");
	push(flags, "-Xlinker", library, "-Wl,--pop-state");
	if (!strncmp(folder, "/usr/lib", strlen("/usr/lib"))) {
		free(folder);
		return NULL;
	}
	push(flags, "-Xlinker", "-rpath", "-Xlinker", folder);
	return folder;
}

static size_t guess_stub_bytes(const struct compiler *compiler)
{
	size_t input = compiler->request.input_bytes;
	size_t guess = max(min(max(input / 2, STUB_GUESS_MIN), STUB_GUESS_GENEROUS),
	                   min(input / 256, STUB_GUESS_MAX));

	/* One page is cheap, and a short branch may find no free one near a library. */
	if (!compiler->target->stub_size)
		return compiler->target->page_size;
	return compiler->request.shared ? 0 : align_up(guess, compiler->target->page_size);
}

struct link {
	const struct compiler *compiler;
	string_array command;
	const char *run_path;
	struct reserve reserve;
	struct branch_table table;
};

static int build_support(const struct link *link)
{
	return support_build(link->compiler, &link->reserve, &link->table);
}

static int link_and_finish(struct link *link, int (*run)(string_array *command))
{
	const struct compiler *compiler = link->compiler;
	const char *output = compiler->request.output;

	for (bool first = true;; first = false) {
		int status = build_support(link) ?: run(&link->command);

		if (status ||
		    finish_module(output, compiler->target, link->run_path, &link->reserve))
			return status;
		if (!first || compiler->request.reads_stdin) {
			unlink(output);
			die("%s has more sites than there is space for, and cannot be linked again\n"
			    "Compile with -c first, then link the objects.",
			    output);
		}
	}
}

static bool file_has_note(const char *path, unsigned type)
{
	struct noted_table table;
	struct stat status;
	struct image image;
	bool found;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || image_open(&image, path, false))
		return false;
	found = image_noted_table(&image, type, &table);
	image_close(&image);
	return found;
}

static bool find_branches(struct link *link)
{
	link->table.target = link->compiler->target->branches;
	return probe_prepare(link->compiler) && !build_support(link) &&
	       probe_link(link->compiler, &link->command, &link->table);
}

static int link_promoted(struct link *link)
{
	const char *output = link->compiler->request.output;
	bool found = find_branches(link);
	int status = link_and_finish(link, process_run);

	if (!status && !found && file_has_note(output, LATENT_NOTE_THUNKS))
		print_warning(
			"%s will stay on retpolines: the trial link that finds its branches failed\n"
			"Link from regular files, and not with both gold and --gc-sections.",
			output);
	return status;
}

/* Static calls work without a table of their sites, so only a module that has some pays for one. */
static int link_plain(struct link *link)
{
	const struct compiler *compiler = link->compiler;
	int status = link_and_finish(link, process_run);

	if (status || !compiler->target->branches || compiler->request.reads_stdin ||
	    !file_has_note(compiler->request.output, LATENT_NOTE_TRAMPOLINES) ||
	    !probe_prepare(compiler))
		return status;
	find_branches(link);
	/* The user has seen the warnings. An error is worth another run to show it. */
	return link_and_finish(link, process_run_quietly) ? link_and_finish(link, process_run) : 0;
}

int link_module(const struct compiler *compiler, const struct link_options *options)
{
	struct link link = { .compiler = compiler,
		             .reserve.stub_bytes = guess_stub_bytes(compiler),
		             .table.promote = compiler->promote };
	string_array flags = { 0 };
	int status;

	push(&flags, "-Xlinker", support_prepare());
	link.run_path = add_runtime(compiler, options->link_runtime || compiler->promote, &flags);
	compiler_command(compiler, &flags, &link.command);
	status = compiler->promote ? link_promoted(&link) : link_plain(&link);
	array_free(&link.table.branches);
	array_free(&link.command);
	array_free(&flags);
	return status;
}
