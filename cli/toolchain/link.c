/*
 * How much room a module's tables take, and whether it needs liblatent, is known for sure only
 * after the link. So that is guessed, and the link is run again if the guess was wrong. The user
 * sees what the last run printed.
 */
#include "cli/toolchain/link.h"

#include <string.h>
#include <unistd.h>

#include "abi/hook_code.h"
#include "cli/base/message.h"
#include "cli/toolchain/entries.h"
#include "cli/toolchain/file.h"
#include "cli/toolchain/finish.h"
#include "cli/toolchain/library.h"
#include "cli/toolchain/probe.h"
#include "cli/toolchain/process.h"
#include "cli/toolchain/support.h"

/*
 * Stub space counts towards RLIMIT_AS and mlockall(), so the guess is generous only up to 16,000
 * sites. Larger inputs are mostly debug information.
 */
#define STUB_GUESS_MIN (64UL << 10)
#define STUB_GUESS_GENEROUS (256UL << 10)
#define STUB_GUESS_MAX (8UL << 20)

/*
 * One to move the support object, one to find the library missing, one to size the table of sites,
 * one for the untimed ones.
 */
#define MOST_REPEATS 4

struct link {
	const struct compiler *compiler;
	bool has_library;
	string_array library_flags;
	const char *run_path;
	struct reserve reserve;
	struct branch_table table;
	char *support;
	bool support_first; /* else it is last, since a script may count on what the first input is
	                     */
	string_array command;
	struct transcript said;
};

static size_t guess_stub_bytes(const struct compiler *compiler)
{
	size_t input = compiler->request.input_bytes;
	size_t guess = max(min(max(input / 2, STUB_GUESS_MIN), STUB_GUESS_GENEROUS),
	                   min(input / 256, STUB_GUESS_MAX));

	/* One page is cheap, and a short branch may find no free one near a library. */
	if (!compiler->target->stub_size)
		return compiler->target->page_size;
	return compiler->request.shared ? 0 : reserve_round(guess);
}

static void add_library(struct link *link, bool forced)
{
	link->has_library = true;
	link->run_path = library_add(link->compiler, forced, &link->library_flags);
}

static void prepare_command(struct link *link)
{
	string_array first = { 0 }, last = { 0 };

	free(link->support);
	link->support = support_object(link->compiler, &link->reserve, &link->table);
	push(link->support_first ? &first : &last, "-Xlinker", link->support);
	push_words(&last, link->library_flags.items, link->library_flags.count);
	link->command.count = 0;
	compiler_command(link->compiler, &first, &last, &link->command);
	array_free(&first);
	array_free(&last);
	probe_rewind(link->compiler);
}

/* Behind 2 GB of the program's own zeros, the support object's are out of its notes' reach. */
static bool support_is_too_far(const struct link *link, int status)
{
	return status && !link->support_first && !link->reserve.is_final &&
	       transcript_mentions(&link->said, "(.note.latent");
}

/* A shared library links without it, and a program does not. */
static bool lacks_library(const struct link *link, int status)
{
	if (link->has_library)
		return false;
	return status ? transcript_mentions(&link->said, "latent_")
	              : library_is_used(link->compiler);
}

static int link_and_finish(struct link *link)
{
	const struct compiler *compiler = link->compiler;
	const char *output = compiler->request.output;

	for (int repeats = link->reserve.is_final ? 0 : MOST_REPEATS; repeats >= 0; repeats--) {
		int status;

		prepare_command(link);
		status = process_run_held(&link->command, &link->said);
		if (support_is_too_far(link, status))
			link->support_first = true;
		else if (lacks_library(link, status))
			add_library(link, false);
		else if (status || finish_module(output, compiler->target, link->run_path,
		                                 &link->table, &link->reserve))
			return status;
	}
	unlink(output);
	die("%s has more sites than there is space for, and cannot be linked again\n"
	    "Compile with -c first, then link the objects.",
	    output);
}

static bool output_has_note(const struct link *link, unsigned type)
{
	struct noted_table table;
	struct image image;
	bool found;

	if (!open_regular_image(&image, link->compiler->request.output))
		return false;
	found = image_noted_table(&image, type, &table);
	image_close(&image);
	return found;
}

/* A shared library may keep any symbol undefined, and would fail only once it is loaded. */
static bool output_has_mark(const struct link *link)
{
	struct image image;
	bool found;

	if (!open_regular_image(&image, link->compiler->request.output))
		return false;
	found = image_symbol(&image, SHT_DYNSYM, MARK_SYMBOL);
	image_close(&image);
	return found;
}

static void check_marks(const struct link *link, int status)
{
	if (status ? !transcript_mentions(&link->said, MARK_SYMBOL) : !output_has_mark(link))
		return;
	if (!status)
		unlink(link->compiler->request.output);
	die("some code still calls " MARK_SYMBOL
	    ", because latent's stand-in for `as` did not run\n"
	    "Have gcc assemble it on this machine, through `latent cc`.");
}

/* A script can discard all that it does not name, and --orphan-handling can forbid it. */
static void explain_refused_sections(const struct link *link)
{
	const struct transcript *said = &link->said;

	if (transcript_mentions(said, "discarded section `" ENTRIES_NAME) ||
	    transcript_mentions(said, "orphan section `" ENTRIES_NAME) ||
	    transcript_mentions(said, "being placed in '" ENTRIES_NAME))
		print_notice(
			"the linker script has no place for the sections that `latent cc` adds\n"
			"Name them in it, as \"Linker scripts\" in latent's building.md shows.");
}

static bool find_branches(struct link *link)
{
	link->table.target = link->compiler->target->branches;
	if (link->reserve.is_final)
		return false;
	prepare_command(link);
	return probe_link(link->compiler, &link->command, &link->table);
}

static int link_promoted(struct link *link)
{
	bool found = find_branches(link);
	int status = link_and_finish(link);

	if (!status && !found && output_has_note(link, LATENT_NOTE_THUNKS))
		print_warning(
			"%s will stay on retpolines: the trial link that finds its branches failed\n"
			"Link from regular files, and not with both gold and --gc-sections.",
			link->compiler->request.output);
	return status;
}

/* Static calls work without a table of their sites, so only a module that has some pays for one. */
static int link_plain(struct link *link)
{
	int status = link_and_finish(link);

	if (status || !link->compiler->target->branches || link->reserve.is_final ||
	    !output_has_note(link, LATENT_NOTE_TRAMPOLINES))
		return status;
	find_branches(link);
	return link_and_finish(link);
}

int link_module(const struct compiler *compiler, const struct link_options *options)
{
	bool forced = options->link_runtime || compiler->promote;
	struct link link = {
		.compiler = compiler,
		.reserve = { .stub_bytes = guess_stub_bytes(compiler),
		             .hook_codes = compiler->request.shared ? HOOK_CODES_IN_LIBRARY
		                                                    : HOOK_CODES_IN_PROGRAM,
		             .is_final = !probe_prepare(compiler) },
		.table.promote = compiler->promote,
	};
	int status;

	if (forced || link.reserve.is_final || library_seems_used(compiler))
		add_library(&link, forced);
	if (compiler->request.is_dry_run) {
		prepare_command(&link);
		process_exec(&link.command);
	}
	status = compiler->promote ? link_promoted(&link) : link_plain(&link);
	transcript_print(&link.said);
	check_marks(&link, status);
	explain_refused_sections(&link);
	transcript_free(&link.said);
	array_free(&link.table.branches);
	array_free(&link.command);
	array_free(&link.library_flags);
	free(link.support);
	return status;
}
