#include "cli/toolchain/probe.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/toolchain/file.h"
#include "cli/toolchain/process.h"

static void spool_input(void)
{
	int copy = memfd_create("latent-input", MFD_CLOEXEC);
	size_t size;
	char *text = read_all(STDIN_FILENO, &size);

	if (!text || copy < 0 || pwrite(copy, text, size, 0) != (ssize_t)size ||
	    dup2(copy, STDIN_FILENO) < 0)
		die("cannot keep a copy of standard input: %m");
	close(copy);
	free(text);
}

bool probe_prepare(const struct compiler *compiler)
{
	struct stat status;

	array_for_each(word, &compiler->request.words)
		if (!stat(*word + (**word == '@'), &status) && S_ISFIFO(status.st_mode))
			return false;
	if (compiler->request.reads_stdin)
		spool_input();
	return true;
}

void probe_rewind(const struct compiler *compiler)
{
	if (compiler->request.reads_stdin)
		lseek(STDIN_FILENO, 0, SEEK_SET);
}

/* The trial needs its symbols, and linkers refuse or crash if they strip and keep relocations. */
static const char *unless_stripping(const char *option)
{
	static const char *const options[] = { "-s",           "--strip-all",   "-strip-all",
		                               "-S",           "--strip-debug", "-x",
		                               "--discard-all" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!strcmp(option, options[i]))
			return "-q"; /* --emit-relocs once more */
	return option;
}

/* The same for each option in the word -Wl,A,B. Returns a copy. */
static char *keep_symbols(const char *word)
{
	char *options = xstrdup(word), *kept = xcalloc(strlen(word) + 1, 1), *end = kept;

	for (char *rest = options, *option; (option = strsep(&rest, ","));)
		end = stpcpy(stpcpy(end, unless_stripping(option)), rest ? "," : "");
	free(options);
	return kept;
}

bool probe_link(const struct compiler *compiler, const string_array *command,
                struct branch_table *table)
{
	const char *output = compiler->request.output;
	string_array trial = { 0 };
	ARRAY(char *) copies = { 0 };
	struct transcript unseen = { 0 };
	bool found;

	for (size_t i = 0; i < command->count; i++) {
		const char *word = command->items[i];

		if (i && !strcmp(command->items[i - 1], "-Xlinker"))
			word = unless_stripping(word);
		else if (!strncmp(word, "-Wl,", strlen("-Wl,")))
			word = *array_push(&copies, keep_symbols(word));
		else if (!strcmp(word, "-s"))
			continue;
		push(&trial, word);
		if (i + 1 == compiler->words.count)
			push(&trial, "-Wl,--emit-relocs");
	}
	found = !process_run_held(&trial, &unseen) && branches_find(output, table);
	if (found)
		unlink(output);

	array_for_each(copy, &copies)
		free(*copy);
	array_free(&copies);
	array_free(&trial);
	transcript_free(&unseen);
	return found;
}
