#include "cli/toolchain/link.h"

#include <string.h>
#include <unistd.h>

#include "cli/toolchain/finish.h"
#include "cli/toolchain/install.h"
#include "cli/toolchain/probe.h"
#include "cli/toolchain/process.h"

/*
 * The number of sites is known only after the link. Stub space costs address space alone, so it is
 * guessed generously from the size of the inputs, and the link is repeated if that was too little.
 */
#define STUB_GUESS_MIN (1UL << 20)
#define STUB_GUESS_MAX (8UL << 20)

#define UNTIMED_BYTES (256 * sizeof(int32_t))

static struct {
	char *folder, *source, *object;
} scratch;

static void remove_scratch(void)
{
	unlink(scratch.source);
	unlink(scratch.object);
	rmdir(scratch.folder);
}

static void make_scratch(void)
{
	const char *parent = getenv("TMPDIR");

	if (!parent || access(parent, W_OK))
		parent = "/tmp";
	scratch.folder = xasprintf("%s/latent-XXXXXX", parent);
	if (!mkdtemp(scratch.folder))
		die("cannot make a folder in %s: %m\nSet TMPDIR to a writable folder.", parent);
	scratch.source = xasprintf("%s/latent.s", scratch.folder);
	scratch.object = xasprintf("%s/latent.o", scratch.folder);
	atexit(remove_scratch);
}

static void write_constructor(FILE *out, const struct target *target)
{
	fprintf(out,
	        "\t.weak latent_module_init\n"
	        "\t.text\n"
	        "\t.balign 4\n"
	        "\t.type latent_announce, %%function\n"
	        "latent_announce:\n"
	        "\t.cfi_startproc\n"
	        "%s"
	        "\t.cfi_endproc\n"
	        "\t.size latent_announce, . - latent_announce\n"
	        "\t.section .init_array.00001, \"aw\", %%init_array\n"
	        "\t.balign 8\n"
	        "\t.quad latent_announce\n",
	        target->constructor);
}

static void write_note(FILE *out, int type, int version, const char *symbol, size_t size)
{
	fprintf(out,
	        "\t.section .note.latent, \"aR\", %%note\n"
	        "\t.balign 4\n"
	        "\t.long 7, 12, %d\n"
	        "\t.asciz \"" LATENT_NOTE_OWNER "\"\n"
	        "\t.balign 4\n"
	        "\t.long %d\n"
	        "\t.long %s - .\n"
	        "\t.long %s + %zu - .\n",
	        type, version, symbol, symbol, size);
}

static void write_stub_space(FILE *out, const struct target *target, size_t size)
{
	fprintf(out,
	        "\t.section .bss.latent_stubs, \"aw\", %%nobits\n"
	        "\t.balign %u\n"
	        "latent_stubs:\n"
	        "\t.cfi_startproc\n"
	        "%s"
	        "\t.zero %zu\n"
	        "\t.cfi_endproc\n"
	        "\t.size latent_stubs, . - latent_stubs\n",
	        target->page_size, target->stub_rule, size);
	write_note(out, LATENT_NOTE_STUB_SPACE, 1, "latent_stubs", size);
}

/* finish_module() fills it. */
static void write_untimed_space(FILE *out)
{
	fprintf(out,
	        "\t.section .rodata.latent_untimed, \"a\", %%progbits\n\t.balign 4\n.Luntimed:\n\t.zero %zu\n",
	        UNTIMED_BYTES);
	write_note(out, LATENT_NOTE_UNTIMED, 0, ".Luntimed", UNTIMED_BYTES);
}

/* Without these, one more object would cost the whole module its hardening. */
static void write_properties(FILE *out, const struct target *target)
{
	fprintf(out,
	        "\t.section .note.gnu.property, \"a\", %%note\n"
	        "\t.balign 8\n"
	        "\t.long 4, 16, 5\n"
	        "\t.asciz \"GNU\"\n"
	        "\t.long %#x, 4, %#x, 0\n",
	        target->property_type, target->property_value);
}

static void write_support(const struct target *target, const struct reserve *reserve,
                          const struct branch_table *table)
{
	FILE *out = fopen(scratch.source, "we");

	if (!out)
		die("cannot write %s: %m", scratch.source);
	fputs("\t.file \"latent\"\n" ENTRIES_ASM, out);
	if (reserve->holes)
		fprintf(out,
		        "\t.section " ENTRIES_SECTION ", \"aR\", %%progbits, unique, 1\n"
		        "\t.balign 4\n"
		        "\t.zero %zu\n",
		        reserve->holes * sizeof(int32_t));
	write_constructor(out, target);
	write_untimed_space(out);
	if (reserve->stub_bytes)
		write_stub_space(out, target, reserve->stub_bytes);
	if (table->target)
		branches_write(out, table);
	fputs("\t.section .note.GNU-stack, \"\", %progbits\n", out);
	/* A retpoline returns to where no call was made, which a shadow stack forbids. */
	if (!table->promote)
		write_properties(out, target);
	if (fclose(out))
		die("cannot write %s: %m", scratch.source);
}

/*
 * On the user's own line, one more source would change the names of the
 * compiler's other outputs.
 */
static int assemble_support(const struct compiler *compiler)
{
	string_array command = { 0 };
	int status;

	push(&command, *array_last(&compiler->words), "-c", scratch.source, "-o", scratch.object);
	if (compiler->request.triple)
		push(&command, "-target", compiler->request.triple);
	status = process_run(&command);
	array_free(&command);
	return status;
}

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
	size_t guess = min(max(compiler->request.input_bytes / 2, STUB_GUESS_MIN), STUB_GUESS_MAX);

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
	write_support(link->compiler->target, &link->reserve, &link->table);
	return assemble_support(link->compiler);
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

	make_scratch();
	push(&flags, "-Xlinker", scratch.object);
	link.run_path = add_runtime(compiler, options->link_runtime || compiler->promote, &flags);
	compiler_command(compiler, &flags, &link.command);
	status = compiler->promote ? link_promoted(&link) : link_plain(&link);
	array_free(&link.table.branches);
	array_free(&link.command);
	array_free(&flags);
	return status;
}
