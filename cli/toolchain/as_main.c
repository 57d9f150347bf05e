/*
 * The stand-in for `as`, which gcc finds through -B, also when it generates code for LTO.
 *
 * gcc leaves five one-byte NOPs in each function, and a table that needs a dynamic relocation for
 * each entry and that linkers cut short. This makes real sites of them and runs the real assembler.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/toolchain/file.h"
#include "cli/toolchain/process.h"
#include "cli/toolchain/target.h"

/* Set for the real assembler, so that running ourselves in its place fails instead of looping. */
#define RAN_VARIABLE "LATENT_AS_RAN"

static bool is_stand_in(const char *folder)
{
	char *marker = xasprintf("%s/../latent/as", folder);
	char *own = xasprintf("%s/as", folder);
	char *a = realpath(marker, NULL), *b = realpath(own, NULL);
	bool same = a && b && !strcmp(a, b);

	free(marker);
	free(own);
	free(a);
	free(b);
	return same;
}

/* Under LTO the outer gcc passes its -B folders on here, and the answer would be this program. */
static void leave_compiler_path(void)
{
	char *path = xstrdup(getenv("COMPILER_PATH") ?: ""), *kept = xcalloc(strlen(path) + 2, 1);
	char *end = kept;

	for (char *rest = path, *folder; (folder = strsep(&rest, ":"));)
		if (*folder && !is_stand_in(folder))
			end = stpcpy(stpcpy(end, end == kept ? "" : ":"), folder);
	if (*kept)
		setenv("COMPILER_PATH", kept, 1);
	else
		unsetenv("COMPILER_PATH");
	free(kept);
	free(path);
}

static char *ask_gcc(const char *gcc, const string_array *options, const char *question)
{
	string_array command = { 0 };
	struct transcript said = { 0 };
	char *answer;

	push(&command, gcc, question);
	for (size_t i = 0; i + 1 < options->count; i++)
		if (!strcmp(options->items[i], "-B") && !is_stand_in(options->items[i + 1]))
			push(&command, "-B", options->items[i + 1]);
	if (process_ask(&command, &said))
		die("'%s %s' failed, so the real assembler cannot be found", gcc, question);
	answer = xstrndup(said.out, strcspn(said.out, "\n"));
	transcript_free(&said);
	array_free(&command);
	return answer;
}

static bool has_word(const string_array *words, const char *word)
{
	array_for_each(each, words)
		if (!strcmp(*each, word))
			return true;
	return false;
}

static bool has_marks(const struct target *target, const string_array *options)
{
	const char *const *flag = target->mark_flags;

	while (flag && *flag && has_word(options, *flag))
		flag++;
	return flag && !*flag;
}

static bool pads(const struct target *target, const string_array *command)
{
	array_for_each(word, command)
		if (target->padding_flags && !fnmatch(target->padding_flags, *word, 0))
			return true;
	return false;
}

/* gcc names the input last, or not at all under -pipe. */
static const char *input_path(const string_array *command)
{
	const char *last = *array_last(command);

	if (command->count < 2 || last[0] == '-' || !strcmp(array_last(command)[-1], "-o"))
		return NULL;
	return last;
}

static void become_standard_input(const struct listing *listing)
{
	int fd = memfd_create("latent-as", 0);
	FILE *out = fd < 0 ? tmpfile() : fdopen(fd, "w");

	if (out)
		listing_write(listing, out);
	if (!out || fflush(out) || ferror(out) || lseek(fileno(out), 0, SEEK_SET) ||
	    dup2(fileno(out), STDIN_FILENO) < 0)
		die("cannot hand the code to the assembler: %m");
	if (fileno(out) != STDIN_FILENO)
		fclose(out);
}

static void rewrite_input(string_array *command, const struct target *target, bool marked)
{
	const char *path = input_path(command);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
	struct listing listing;
	size_t size;
	char *text;

	if (fd < 0)
		return; /* the assembler will say why */
	text = read_all(fd, &size);
	if (!text)
		die("cannot read %s: %m", path ? path : "the compiler's output");
	listing_init(&listing, text, size);
	listing.padded = pads(target, command);
	target->rewrite(&listing, marked);
	/* A source that was written by hand keeps its name, for messages and debug information. */
	if (listing.changed || !path || lseek(fd, 0, SEEK_SET)) {
		become_standard_input(&listing);
		if (path)
			*array_last(command) = "-";
	}
	listing_free(&listing);
	free(text);
}

int main(int argc, char **argv)
{
	const char *gcc = getenv("COLLECT_GCC");
	string_array command = { 0 }, options = { 0 };
	const struct target *target;

	push_words(&command, (const char *const *)argv, (size_t)argc);
	command.items[0] = "as";
	if (getenv(RAN_VARIABLE))
		die("the assembler that gcc names is latent's own stand-in\n"
		    "Take libexec/latent out of PATH and GCC_EXEC_PREFIX.");
	setenv(RAN_VARIABLE, "1", 1);
	if (!gcc)
		process_exec(&command);
	leave_compiler_path();
	split_words(xstrdup(getenv("COLLECT_GCC_OPTIONS") ?: ""), &options);
	command.items[0] = ask_gcc(gcc, &options, "-print-prog-name=as");

	target = target_by_triple(ask_gcc(gcc, &options, "-dumpmachine"));
	if (target && !has_word(&command, "--32") && !has_word(&command, "--x32"))
		rewrite_input(&command, target, has_marks(target, &options));
	process_exec(&command);
}
