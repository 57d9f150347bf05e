#include "cli/toolchain/request.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/toolchain/file.h"
#include "cli/toolchain/process.h"

/* Response files can name each other in a circle. */
#define RESPONSE_FILES_MAX 2000

/* Lists are words between spaces. */
static const char takes_value[] =
	" -o -x -I -L -l -D -U -B -T -u -e -z -A -F -MF -MT -MQ -MJ -include -imacros -idirafter"
	" -iprefix -iwithprefix -iwithprefixbefore -isystem -iquote -isysroot -imultilib"
	" -imultiarch -isystem-after -cxx-isystem -include-pch -ivfsoverlay -Xlinker -Xassembler"
	" -Xpreprocessor -Xclang -Xanalyzer -mllvm -aux-info -dumpbase -dumpbase-ext -dumpdir"
	" -wrapper -specs -target -rpath -resource-dir -serialize-diagnostics -gcc-toolchain"
	" --serialize-diagnostics --param --sysroot --output --language --include --config"
	" --specs -Tbss -Tdata -Ttext -J --include-directory --include-directory-after --imacros"
	" --include-prefix --include-with-prefix --define-macro --undefine-macro --assert --prefix"
	" --library-directory --entry --force-link --for-linker --for-assembler --std -iframework"
	" -iwithsysroot -working-directory -fdebug-compilation-dir -fmodules-user-build-path ";
static const char queries[] = " --version --help --target-help -dumpversion -dumpfullversion"
			      " -dumpmachine -dumpspecs -cc1 -cc1as ";

static bool listed(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = list; length && (at = strstr(at + 1, word));)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static const char *after(const char *word, const char *prefix)
{
	return strncmp(word, prefix, strlen(prefix)) ? NULL : word + strlen(prefix);
}

static void expand(string_array *out, const char *const *words, size_t count, unsigned *files)
{
	for (size_t i = 0; i < count; i++) {
		string_array inner = { 0 };
		char *text = NULL;

		if (words[i][0] == '@' && ++*files <= RESPONSE_FILES_MAX)
			text = read_regular_file(words[i] + 1);
		if (!text) {
			array_push(out, words[i]);
			continue;
		}
		split_words(text, &inner);
		expand(out, inner.items, inner.count, files);
		array_free(&inner);
	}
}

static enum input_kind kind_of_language(const char *language)
{
	if (listed(" c c++ objective-c objective-c++ c++-module ", language))
		return INPUT_SOURCE;
	if (strstr(language, "-header"))
		return INPUT_HEADER;
	if (strstr(language, "cpp-output") || listed(" ir pcm ", language))
		return INPUT_PREPROCESSED;
	if (!strcmp(language, "assembler"))
		return INPUT_ASSEMBLY;
	return strcmp(language, "assembler-with-cpp") ? INPUT_OTHER : INPUT_ASSEMBLY_WITH_CPP;
}

static enum input_kind kind_of_file(const char *path)
{
	const char *suffix = strrchr(path, '.') ?: "";

	if (listed(" .c .cc .cp .cxx .cpp .CPP .c++ .C .m .mm .M ", suffix) ||
	    listed(" .cppm .ccm .cxxm .c++m ", suffix))
		return INPUT_SOURCE;
	if (listed(" .h .hh .H .hp .hxx .hpp .HPP .h++ .tcc ", suffix))
		return INPUT_HEADER;
	if (listed(" .i .ii .mi .mii .iim .pcm ", suffix))
		return INPUT_PREPROCESSED;
	if (listed(" .S .sx ", suffix))
		return INPUT_ASSEMBLY_WITH_CPP;
	return strcmp(suffix, ".s") ? INPUT_OTHER : INPUT_ASSEMBLY;
}

static void note_input(struct request *request, const char *path, const char *language)
{
	enum input_kind kind =
		strcmp(language, "none") ? kind_of_language(language) : kind_of_file(path);
	struct stat status;

	request->inputs |= kind;
	array_push(&request->files, (struct input_file){ path, kind });
	if (!strcmp(path, "-"))
		request->reads_stdin = true;
	else if (!stat(path, &status))
		request->input_bytes += (uint64_t)status.st_size;
}

static enum stage stage_of(const char *option)
{
	if (listed(queries, option) || after(option, "-print-") || after(option, "--print-") ||
	    after(option, "--help="))
		return STAGE_QUERY;
	if (listed(" -E -M -MM --preprocess ", option))
		return STAGE_PREPROCESS;
	if (listed(" -S --assemble ", option))
		return STAGE_ASSEMBLY;
	if (listed(" -c --compile -fsyntax-only --precompile --analyze -emit-ast ", option))
		return STAGE_OBJECT;
	if (!strcmp(option, "-r"))
		return STAGE_PARTIAL_LINK;
	return STAGE_LINK;
}

static bool shapes_profiling(const char *option)
{
	return listed(" -p -pg -fprofile --profile -fno-profile -mfentry -mno-fentry"
	              " -mrecord-mcount -mnop-mcount ",
	              option) ||
	       after(option, "-mfentry-") || after(option, "-minstrument-return=");
}

/* Options that decide what the first bytes of a function are, or what its branches are. */
static void note_code_flag(struct request *request, const char *option)
{
	request->profiles |= shapes_profiling(option);
	if (listed(" -m32 -mx32 -m16 -mabi=ilp32 -mbig-endian ", option))
		request->narrow = option;
	else if (!strcmp(option, "-m64"))
		request->narrow = NULL;
	else if (after(option, "-mcmodel="))
		request->large_model = !strcmp(option, "-mcmodel=large");
	else if (listed(" -fsplit-stack -fno-split-stack ", option))
		request->split_stack = !strcmp(option, "-fsplit-stack");
	else if (listed(" -fxray-instrument -fno-xray-instrument ", option))
		request->xray = !strcmp(option, "-fxray-instrument");
	else if (after(option, "-mindirect-branch=") || after(option, "-mretpoline") ||
	         !strcmp(option, "-mno-retpoline"))
		request->retpolines = !listed(" -mindirect-branch=keep -mno-retpoline ", option);
	else if (after(option, "-fpatchable-function-entry="))
		request->own_room = option;
	else if (after(option, "-fsanitize="))
		request->uses_prefix |= strstr(option, "cfi") || strstr(option, "function") ||
		                        strstr(option, "undefined");
}

static void note_flag(struct request *request, const char *option)
{
	note_code_flag(request, option);
	request->stage = min(request->stage, stage_of(option));
	request->is_dry_run |=
		listed(" -### -fdriver-only ", option) || after(option, "-ccc-print-");
	request->shared |= listed(" -shared --shared ", option);
	request->is_static |= listed(" -static --static -static-pie --static-pie ", option);
	request->no_libc |= listed(" -nostdlib -nodefaultlibs -nolibc ", option);
	if (after(option, "-fuse-ld=") || after(option, "--ld-path="))
		request->rewrites_prologues = !strstr(option, "bfd");
	else if (after(option, "--target="))
		request->triple = after(option, "--target=");
	else if (after(option, "--output="))
		request->output = after(option, "--output=");
	else if (after(option, "-o") && !after(option, "-objc"))
		request->output = option + 2;
	else if (after(option, "-l"))
		request->inputs |= INPUT_OTHER;
}

static void note_value(struct request *request, const char *option, const char *value)
{
	if (listed(" -o --output ", option))
		request->output = value;
	else if (!strcmp(option, "-target"))
		request->triple = value;
	else if (!strcmp(option, "-l"))
		request->inputs |= INPUT_OTHER;
}

/* What -Wl and -Xlinker pass on. The linker sees its own -o after the compiler's, and obeys it. */
static void note_linker_words(struct request *request, const string_array *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];

		if (listed(" -r -Ur -i --relocatable ", word))
			request->stage = min(request->stage, (enum stage)STAGE_PARTIAL_LINK);
		else if (listed(" -shared --shared ", word))
			request->shared = true;
		else if (listed(" --version -version --help -help --target-help ", word))
			request->is_dry_run = true;
		else if (listed(" elf_i386 -melf_i386 elf32_x86_64 -melf32_x86_64 ", word))
			request->narrow = word;
		else if (listed(" -o --output ", word) && i + 1 < words->count)
			request->output = words->items[++i];
		else if (after(word, "--output="))
			request->output = after(word, "--output=");
		else if (strstr(word, ".a") || strstr(word, ".o"))
			request->inputs |= INPUT_OTHER;
	}
}

/* The words are never freed, as those of a response file are not. */
static void push_list(string_array *words, const char *list)
{
	for (char *rest = xstrdup(list); rest;)
		array_push(words, strsep(&rest, ","));
}

void request_parse(struct request *request, const char *const *words, size_t count)
{
	const char *language = "none";
	string_array for_linker = { 0 }, expanded = { 0 };
	unsigned files = 0;

	*request = (struct request){ .stage = STAGE_LINK, .output = "a.out" };
	expand(&request->words, words, count, &files);
	words = request->words.items;
	count = request->words.count;
	for (size_t i = 0; i < count; i++) {
		const char *word = words[i];

		if (word[0] != '-' || !word[1] || request->ends_options) {
			note_input(request, word, language);
		} else if (!strcmp(word, "--")) {
			request->ends_options = true;
		} else if (after(word, "-Wl,")) {
			push_list(&for_linker, after(word, "-Wl,"));
		} else if (!listed(takes_value, word)) {
			language = after(word, "-x") ?: language;
			note_flag(request, word);
		} else if (++i == count) {
			request->stage = STAGE_QUERY;
		} else if (listed(" -x --language ", word)) {
			language = words[i];
		} else if (listed(" -Xlinker --for-linker ", word)) {
			array_push(&for_linker, words[i]);
		} else {
			note_value(request, word, words[i]);
		}
	}
	expand(&expanded, for_linker.items, for_linker.count, &files);
	note_linker_words(request, &expanded);
	array_free(&expanded);
	array_free(&for_linker);
	if (!request->inputs)
		request->stage = STAGE_QUERY;
	else if (request->inputs == INPUT_HEADER)
		request->stage = min(request->stage, (enum stage)STAGE_OBJECT);
}
