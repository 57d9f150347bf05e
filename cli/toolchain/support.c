#include "cli/toolchain/support.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/branches.h"
#include "abi/hook_code.h"
#include "cli/base/cache.h"
#include "cli/base/message.h"
#include "cli/toolchain/entries.h"
#include "cli/toolchain/process.h"

/* Room for stubs takes address space alone until it is used. */
#define GATE_CELLS 2
#define SPARE_CELLS 8192
#define CELLS_PER_SITE 4

/* Tables of any length then move what follows them by the same amount, up to its alignment. */
#define TABLE_ALIGNMENT 256

/* It also refers to the holes, which --gc-sections would take. */
static void write_constructor(FILE *out, const struct target *target)
{
	fprintf(out,
	        "\t.weak latent_module_init\n"
	        "\t.text\n"
	        "\t.balign 4\n"
	        "\t.type latent_announce, %%function\n"
	        "latent_announce:\n"
	        "\t.cfi_startproc\n"
	        "\t.reloc ., BFD_RELOC_NONE, .Lholes\n"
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
	        ".pushsection .note.latent, \"a\", %%note\n"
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

static void write_hook_space(FILE *out, const struct target *target, size_t codes)
{
	fprintf(out,
	        "\t.section .bss.latent_hooks, \"aw\", %%nobits\n"
	        "\t.balign %u\n"
	        "latent_hooks:\n"
	        ".Lhooks:\n"
	        "\t.zero %d\n"
	        "\t.cfi_startproc\n"
	        "\t.cfi_personality 0x9b, .Lhooks\n" /* indirect, pcrel, sdata4 */
	        "%s"
	        "\t.zero %zu\n"
	        ".Lhooks_end:\n"
	        "\t.cfi_endproc\n"
	        "\t.size latent_hooks, . - latent_hooks\n",
	        target->page_size, HOOK_SPACE_DATA, target->hook_rule, codes * HOOK_CODE_SIZE);
	write_note(out, LATENT_NOTE_HOOK_SPACE, HOOK_SPACE_VERSION, ".Lhooks");
}

static void write_holes(FILE *out, size_t count)
{
	fprintf(out,
	        "\t.section " ENTRIES_SECTION ", \"a\", %%progbits\n"
	        "\t.balign 4\n"
	        ".Lholes:\n"
	        "\t.zero %zu\n",
	        (count ? reserve_round(count) : 1) * sizeof(int32_t));
}

/* finish_module() fills it. */
static void write_untimed_space(FILE *out, size_t count)
{
	fprintf(out,
	        "\t.section .rodata.latent_untimed, \"a\", %%progbits\n"
	        "\t.balign 4\n"
	        ".Luntimed:\n"
	        "\t.zero %zu\n"
	        ".Luntimed_end:\n",
	        reserve_round(count) * sizeof(int32_t));
	write_note(out, LATENT_NOTE_UNTIMED, 0, ".Luntimed");
}

static size_t count_cells(const branch_array *branches)
{
	size_t cells = 0;

	array_for_each(branch, branches)
		if (branch->to_thunk)
			cells += CELLS_PER_SITE + (branch->is_call ? 0U : GATE_CELLS);
	return SPARE_CELLS + reserve_round(cells);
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

	/* finish_module() fills it. Until then it is empty, and its first word finds the anchor. */
	write_note(out, LATENT_NOTE_BRANCHES, BRANCHES_VERSION, ".Lbranches");
	fprintf(out,
	        ".section .rodata.latent_branches, \"a\"\n"
	        ".balign %d\n"
	        ".Lbranches:\n"
	        ".Lbranches_end:\n"
	        ".long " BRANCHES_ANCHOR " - .\n"
	        ".zero %zu\n",
	        TABLE_ALIGNMENT,
	        reserve_round(table->branches.count) * sizeof(struct branch_entry) -
	                sizeof(int32_t));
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

static char *make_source(const struct target *target, const struct reserve *reserve,
                         const struct branch_table *table)
{
	char *text = NULL;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	fputs("\t.file \"latent\"\n" ENTRIES_ASM, out);
	write_holes(out, reserve->holes);
	write_constructor(out, target);
	write_untimed_space(out, reserve->untimed);
	if (reserve->stub_bytes)
		write_stub_space(out, target, reserve->stub_bytes);
	if (target->hook_rule)
		write_hook_space(out, target, reserve->hook_codes);
	if (table->target)
		write_branches(out, table);
	fputs("\t.section .note.GNU-stack, \"\", %progbits\n", out);
	/* A retpoline returns to where no call was made, which a shadow stack forbids. */
	if (!table->promote)
		write_properties(out, target);
	return allocated(fclose(out) ? NULL : text);
}

/* The compiler, with the options that choose its assembler. */
static void start_command(const struct compiler *compiler, string_array *command)
{
	const string_array *words = &compiler->request.words;

	push(command, *array_last(&compiler->words));
	if (compiler->request.triple)
		push(command, "-target", compiler->request.triple);
	for (size_t i = 0; i + 1 < words->count; i++)
		if (!strncmp(words->items[i], "-B", 2))
			push_words(command, &words->items[i], words->items[i][2] ? 1 : 2);
}

/* FNV-1a. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
	while (*text++);
	return hash;
}

/* It has no suffix, or libtool would take it for a start file and name it once more. */
static char *path_for(const struct compiler *compiler, const string_array *command,
                      const char *source)
{
	uint64_t hash = hash_text(hash_text(0xcbf29ce484222325, source), compiler->version);
	char *folder = cache_folder("link"), *path;

	array_for_each(word, command)
		hash = hash_text(hash, *word);
	path = xasprintf("%s/support-%016" PRIx64, folder, hash);
	free(folder);
	return path;
}

/* Links run side by side. Whichever makes it last, it must not look newer than their outputs. */
static bool publish(const char *object, const char *path)
{
	const struct timespec long_ago[2] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = 1000000000 } };

	return !utimensat(AT_FDCWD, object, long_ago, 0) && !rename(object, path);
}

static void assemble(string_array *command, const char *source, const char *path)
{
	char *input = xasprintf("%s-XXXXXX.s", path), *object;
	int fd = mkostemps(input, strlen(".s"), O_CLOEXEC);
	bool done;

	if (fd < 0 || dprintf(fd, "%s", source) < 0 || close(fd))
		die("cannot write %s: %m", input);
	object = xasprintf("%s.o", input);
	push(command, "-c", input, "-o", object);
	done = !process_run(command) && publish(object, path);
	unlink(input);
	unlink(object);
	if (!done)
		die("cannot assemble %s, which the link needs", path);
	free(object);
	free(input);
}

char *support_object(const struct compiler *compiler, const struct reserve *reserve,
                     const struct branch_table *table)
{
	char *source = make_source(compiler->target, reserve, table), *path;
	string_array command = { 0 };
	struct stat status;

	start_command(compiler, &command);
	path = path_for(compiler, &command, source);
	/* A crash of the machine can leave it empty, which a linker would accept. */
	if (stat(path, &status) || !status.st_size)
		assemble(&command, source, path);
	array_free(&command);
	free(source);
	return path;
}
