#include "cli/toolchain/support.h"

#include <inttypes.h>
#include <latent/note.h>
#include <unistd.h>

#include "abi/branches.h"
#include "cli/base/message.h"
#include "cli/toolchain/process.h"

#define UNTIMED_BYTES (256 * sizeof(int32_t))

/* Room for stubs takes address space alone until it is used. */
#define GATE_CELLS 2
#define SPARE_CELLS 8192
#define CELLS_PER_SITE 4
#define CELLS_PER_PAGE 64

/* Tables of any length then move what follows them by the same amount, up to its alignment. */
#define TABLE_ALIGNMENT 256

static struct {
	char *folder, *source, *object;
} scratch;

static void remove_scratch(void)
{
	unlink(scratch.source);
	unlink(scratch.object);
	rmdir(scratch.folder);
}

const char *support_prepare(void)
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
	return scratch.object;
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

/* Its table reaches from @label to the same with _end. */
static void write_note(FILE *out, unsigned type, unsigned version, const char *label)
{
	fprintf(out,
	        ".pushsection .note.latent, \"aR\", %%note\n"
	        ".balign 4\n"
	        ".long %zu, %zu, %u\n"
	        ".asciz \"" LATENT_NOTE_OWNER "\"\n"
	        ".balign 4\n"
	        ".long %u, %s - ., %s_end - .\n"
	        ".popsection\n",
	        sizeof(LATENT_NOTE_OWNER), sizeof(struct latent_note), type, version, label, label);
}

static void write_stub_space(FILE *out, const struct target *target, size_t size)
{
	fprintf(out,
	        "\t.section .bss.latent_stubs, \"aw\", %%nobits\n"
	        "\t.balign %u\n"
	        "latent_stubs:\n"
	        ".Lstubs:\n"
	        "\t.cfi_startproc\n"
	        "%s"
	        "\t.zero %zu\n"
	        ".Lstubs_end:\n"
	        "\t.cfi_endproc\n"
	        "\t.size latent_stubs, . - latent_stubs\n",
	        target->page_size, target->stub_rule, size);
	write_note(out, LATENT_NOTE_STUB_SPACE, 1, ".Lstubs");
}

/* finish_module() fills it. */
static void write_untimed_space(FILE *out)
{
	fprintf(out,
	        "\t.section .rodata.latent_untimed, \"a\", %%progbits\n"
	        "\t.balign 4\n"
	        ".Luntimed:\n"
	        "\t.zero %zu\n"
	        ".Luntimed_end:\n",
	        UNTIMED_BYTES);
	write_note(out, LATENT_NOTE_UNTIMED, 0, ".Luntimed");
}

static size_t count_cells(const branch_array *branches)
{
	size_t cells = SPARE_CELLS;

	array_for_each(branch, branches)
		if (branch->to_thunk)
			cells += CELLS_PER_SITE + (branch->is_call ? 0U : GATE_CELLS);
	return align_up(cells, CELLS_PER_PAGE);
}

static void write_thunks(FILE *out, const struct branch_table *table)
{
	size_t cell_count = count_cells(&table->branches);

	fputs(THUNKS_SYMBOL ":\n", out);
	table->target->write_thunks(out, cell_count);
	write_note(out, LATENT_NOTE_THUNKS, THUNKS_VERSION, ".Lthunk_table");
	fprintf(out,
	        ".section .rodata.latent_thunks, \"a\"\n"
	        ".balign 4\n"
	        ".Lthunk_table:\n"
	        ".long " THUNKS_SYMBOL " - ., .Lbridge - ., .Lhandler - ., .Lcells - ., %zu\n"
	        ".Lthunk_table_end:\n",
	        cell_count);
}

static void write_branches(FILE *out, const struct branch_table *table)
{
	fprintf(out, ".text\n.balign %d\n" BRANCHES_ANCHOR ":\n", THUNK_SIZE);
	if (table->promote)
		write_thunks(out, table);
	else
		fputs(".zero 1\n", out);

	write_note(out, LATENT_NOTE_BRANCHES, BRANCHES_VERSION, ".Lbranches");
	fprintf(out, ".section .rodata.latent_branches, \"a\"\n.balign %d\n.Lbranches:\n",
	        TABLE_ALIGNMENT);
	array_for_each(branch, &table->branches)
		fprintf(out,
		        ".long " BRANCHES_ANCHOR " - . %+" PRId64 ", " BRANCHES_ANCHOR
		        " - . %+" PRId64 ", %" PRIu32 "\n",
		        branch->site, branch->to, branch->function_size);
	fprintf(out, ".Lbranches_end:\n.long " BRANCHES_ANCHOR " - .\n.balign %d\n",
	        TABLE_ALIGNMENT);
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

static void write_source(const struct target *target, const struct reserve *reserve,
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
		write_branches(out, table);
	fputs("\t.section .note.GNU-stack, \"\", %progbits\n", out);
	/* A retpoline returns to where no call was made, which a shadow stack forbids. */
	if (!table->promote)
		write_properties(out, target);
	if (fclose(out))
		die("cannot write %s: %m", scratch.source);
}

/* On the user's own line, one more source would change the names of the other outputs. */
int support_build(const struct compiler *compiler, const struct reserve *reserve,
                  const struct branch_table *table)
{
	string_array command = { 0 };
	int status;

	write_source(compiler->target, reserve, table);
	push(&command, *array_last(&compiler->words), "-c", scratch.source, "-o", scratch.object);
	if (compiler->request.triple)
		push(&command, "-target", compiler->request.triple);
	status = process_run(&command);
	array_free(&command);
	return status;
}
