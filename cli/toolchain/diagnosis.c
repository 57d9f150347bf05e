#include "cli/toolchain/diagnosis.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <latent/note.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/base/units.h"
#include "cli/symbols/census.h"
#include "cli/symbols/entries/entries.h"
#include "cli/symbols/libraries.h"
#include "cli/toolchain/process.h"

#define FIX_REBUILD "Compile and link it with `latent cc`, as in: make CC='latent cc gcc'"

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

void diagnosis_add(struct diagnosis *diagnosis, enum severity severity, const char *fix,
                   const char *format, ...)
{
	struct finding finding = { .severity = severity, .fix = fix ? xstrdup(fix) : NULL };
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vasprintf(&finding.text, format, arguments);
	va_end(arguments);
	if (length < 0)
		die("out of memory");
	array_push(&diagnosis->findings, finding);
}

enum severity diagnosis_worst(const struct diagnosis *diagnosis)
{
	enum severity worst = FINDING_OK;

	array_for_each(finding, &diagnosis->findings)
		worst = max(worst, finding->severity);
	return worst;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	array_for_each(finding, &diagnosis->findings) {
		free(finding->text);
		free(finding->fix);
	}
	array_free(&diagnosis->findings);
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static const char *machine_name(unsigned machine)
{
	switch (machine) {
	case EM_X86_64:
		return "x86-64";
	case EM_AARCH64:
		return "aarch64";
	default:
		return "another CPU";
	}
}

static bool has_note(const struct binary *binary, uint32_t type)
{
	struct noted_table table;

	return image_noted_table(binary_image(binary), type, &table);
}

static bool is_static_executable(const struct binary *binary)
{
	const struct image *image = binary_image(binary);
	const Elf64_Dyn *flags = image_dynamic_entry(image, DT_FLAGS_1);

	return !image_segment(image, PT_INTERP) &&
	       (image->header->e_type == ET_EXEC || (flags && flags->d_un.d_val & DF_1_PIE));
}

static char *list_examples(const struct census *census)
{
	const char *const *names = census->examples;

	return xasprintf("%s%s%s%s%s%s", names[0], names[1] ? ", " : "", names[1] ?: "",
	                 names[2] ? ", " : "", names[2] ?: "",
	                 census->unlisted + census->bare > CENSUS_EXAMPLES ? ", ..." : "");
}

static void check_coverage(struct diagnosis *diagnosis, struct binary *binary, const char *name,
                           const struct census *census)
{
	size_t missing = census->unlisted + census->bare;
	const char *fix = "Build every object and archive with `latent cc`. Assembly code and "
			  "functions that opt out never have one.";
	bool has_libc = is_static_executable(binary);
	char *examples;

	if (!missing)
		return;
	if (census->unlisted)
		fix = "Some have the NOPs, but the link lost their table entries. Compile and link "
		      "with `latent cc`.";
	else if (has_libc)
		fix = NULL;
	examples = list_examples(census);
	diagnosis_add(diagnosis, fix ? FINDING_WARNING : FINDING_NOTE, fix,
	              "%s has %s function%s without a site%s: %s", name, format_count(missing).text,
	              plural(missing), has_libc ? ", counting those of the C library" : "",
	              examples);
	free(examples);
}

size_t diagnose_sites(struct diagnosis *diagnosis, struct binary *binary, const char *name)
{
	struct census census;
	const char *option;

	census_take(binary, &census);
	if (census.unusable)
		diagnosis_add(diagnosis, FINDING_WARNING, FIX_REBUILD,
		              "%s lists %s site%s without room for a jump", name,
		              format_count(census.unusable).text, plural(census.unusable));
	if (!census.sites)
		return 0;
	diagnosis_add(diagnosis, FINDING_OK, NULL, "%s has %s site%s, from %s", name,
	              format_count(census.sites).text, plural(census.sites),
	              binary_sites(binary)->origin == SITES_NOTE ? "latent cc or latent flags"
	                                                         : "-fpatchable-function-entry");
	check_coverage(diagnosis, binary, name, &census);
	if (census.split_nops)
		diagnosis_add(diagnosis, FINDING_WARNING, FIX_REBUILD,
		              "%s has sites of five one-byte NOPs, which are unsafe to patch while "
		              "other threads run them",
		              name);
	if (!binary_has_symbols(binary))
		diagnosis_add(diagnosis, FINDING_WARNING,
		              "Trace the unstripped file, or install its separate debug file.",
		              "%s is stripped, so functions that it does not export have no names",
		              name);
	option = binary_untimed_by_option(binary);
	if (option)
		diagnosis_add(diagnosis, FINDING_WARNING, "Build it without that option.",
		              "%s has %s function%s that can be counted but not timed, since %s "
		              "reads the return address",
		              name, format_count(census.untimed).text, plural(census.untimed),
		              option);
	else if (census.untimed)
		diagnosis_add(diagnosis, FINDING_NOTE, NULL,
		              "%s has %s function%s that can be counted but not timed, since the "
		              "return address matters there; `latent list` marks them",
		              name, format_count(census.untimed).text, plural(census.untimed));
	return census.sites;
}

static void check_obstacles(struct diagnosis *diagnosis, const struct entries *entries)
{
	size_t counts[OBSTACLE_KINDS] = { 0 };

	array_for_each(entry, &entries->functions)
		counts[entry->obstacle % OBSTACLE_KINDS]++;
	for (unsigned kind = OBSTACLE_NONE + 1; kind < OBSTACLE_KINDS; kind++)
		if (counts[kind])
			diagnosis_add(diagnosis, FINDING_NOTE, NULL,
			              "%s function%s left alone, %ssince %s",
			              format_count(counts[kind]).text,
			              counts[kind] == 1 ? " is" : "s are",
			              counts[kind] == 1 ? "" : "each ", entry_obstacle_text(kind));
}

size_t diagnose_entries(struct diagnosis *diagnosis, struct binary *binary, const char *name)
{
	const struct entries *entries = binary_entries(binary);
	size_t total = entries->functions.count, share;

	if (!entries->movable)
		return 0;
	share = entries->movable * 1000 / total;
	diagnosis_add(
		diagnosis, FINDING_OK, NULL,
		"%s has no sites, but `latent record -P '*'` can trace %s of its %s function%s (%zu.%zu%%)",
		name, format_count(entries->movable).text, format_count(total).text, plural(total),
		share / 10, share % 10);
	check_obstacles(diagnosis, entries);
	if (!binary_has_symbols(binary))
		diagnosis_add(
			diagnosis, FINDING_NOTE, FIX_STRIPPED,
			"%s is stripped, so functions that it does not export go by their addresses",
			name);
	return entries->movable;
}

static void check_privileges(struct diagnosis *diagnosis, const char *path)
{
	const char *fix = "Trace a copy without that privilege, as a user who has it already.";
	struct stat status;

	if (stat(path, &status))
		return;
	if (status.st_mode & (S_ISUID | S_ISGID)) {
		bool changes = (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		               (status.st_mode & S_ISGID && status.st_gid != getgid());

		diagnosis_add(diagnosis, changes ? FINDING_ERROR : FINDING_WARNING, fix,
		              "%s is %s, so latent cannot start it traced%s", path,
		              status.st_mode & S_ISUID ? "setuid" : "setgid",
		              changes ? "" : " for other users than you");
	} else if (getxattr(path, "security.capability", NULL, 0) > 0 && getuid()) {
		diagnosis_add(diagnosis, FINDING_ERROR, fix,
		              "%s has file capabilities, so latent cannot start it traced", path);
	}
}

/* Returns the number of sites in them. */
static size_t check_libraries(struct diagnosis *diagnosis, struct binary *binary)
{
	library_array libraries = { 0 };
	char *without = NULL;
	size_t total = 0;

	libraries_find(binary, &libraries);
	array_for_each(library, &libraries) {
		size_t sites;
		char *longer;

		if (!library->binary) {
			diagnosis_add(diagnosis, FINDING_WARNING,
			              "Install it, or add its folder to LD_LIBRARY_PATH.",
			              "%s is needed, but was not found", library->name);
			continue;
		}
		sites = diagnose_sites(diagnosis, library->binary, library->name);
		total += sites;
		if (sites || has_note(library->binary, LATENT_NOTE_RUNTIME))
			continue;
		longer = xasprintf("%s%s%s", without ?: "", without ? ", " : "", library->name);
		free(without);
		without = longer;
	}
	if (without)
		diagnosis_add(diagnosis, FINDING_NOTE, NULL, "libraries without sites: %s",
		              without);
	free(without);
	libraries_free(&libraries);
	return total;
}

/* Returns false if nothing more can be said about the file. */
static bool check_kind(struct diagnosis *diagnosis, const struct binary *binary)
{
	const struct image *image = binary_image(binary);
	const char *path = binary_path(binary);
	struct noted_table table;

	if (image->header->e_type != ET_EXEC && image->header->e_type != ET_DYN) {
		diagnosis_add(diagnosis, FINDING_ERROR, "Check the program that it belongs to.",
		              "%s is an object or core file, not an executable or a library", path);
		return false;
	}
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_filesz &&
		    !image_array(image, segment->p_offset, segment->p_filesz, 1)) {
			diagnosis_add(diagnosis, FINDING_ERROR, "Copy or build it again.",
			              "%s is %s", path, binary_strerror(-ELIBBAD));
			return false;
		}
	}
	if (image_noted_table(image, LATENT_NOTE_ENTRIES, &table) && table.version != 1) {
		diagnosis_add(diagnosis, FINDING_ERROR, "Use the latent that built it.",
		              "%s has a table of sites of version %u, which is too new", path,
		              table.version);
		return false;
	}
	if (binary_machine(binary) != __ehdr_start.e_machine)
		diagnosis_add(diagnosis, FINDING_ERROR,
		              "Record it on such a machine, with latent built for it.",
		              "%s is built for %s, and this latent for %s", path,
		              machine_name(binary_machine(binary)),
		              machine_name(__ehdr_start.e_machine));
	return scanner_by_machine(binary_machine(binary));
}

/* Its standard library names its own source files in messages, even once it is stripped. */
static bool is_rust(const struct binary *binary)
{
	static const char mark[] = "library/core/src/";
	const struct image *image = binary_image(binary);
	size_t size;
	const char *data = image_contents(image, image_section(image, ".rodata"), 1, &size);

	return data && memmem(data, size, mark, strlen(mark));
}

bool is_written_in_rust(const char *command)
{
	char *path = process_find(command);
	struct binary *binary = NULL;
	bool found = path && !binary_open(path, &binary) && is_rust(binary);

	binary_close(binary);
	free(path);
	return found;
}

/* The standard library has debugging information even where the program has none. */
static void check_rust_values(struct diagnosis *diagnosis, struct binary *binary)
{
	size_t count;
	struct function *functions = binary_functions(binary, &count);

	for (struct function *each = functions; each < functions + count; each++)
		if (strstr(each->symbol, "4main") && !fnmatch("*::main", function_name(each), 0) &&
		    binary_source_line(binary, each->address, &(struct source_line){ 0 }))
			return;
	diagnosis_add(
		diagnosis, FINDING_NOTE,
		"Build it with `rustc -g`, or with `debug = true` and `strip = false` in Cargo's profile.",
		"%s is in Rust and has no debugging information, which -A needs",
		binary_path(binary));
}

/* Whether `latent cc` would help a file that is refused without sites. */
static bool is_ours_to_build(struct binary *binary)
{
	return !binary_entries_refusal(binary) || has_note(binary, LATENT_NOTE_RUNTIME) ||
	       has_note(binary, LATENT_NOTE_KEY_SITES) || has_note(binary, LATENT_NOTE_CALLS);
}

static void check_binary(struct diagnosis *diagnosis, struct binary *binary)
{
	bool is_quick = diagnosis->errors_only;
	const char *path = binary_path(binary);
	const char *refusal = NULL;
	size_t own, others;

	if (!check_kind(diagnosis, binary))
		return;
	if (is_static_executable(binary) && !has_note(binary, LATENT_NOTE_RUNTIME) &&
	    is_rust(binary)) {
		diagnosis_add(
			diagnosis, FINDING_ERROR,
			"Build it for a linux-gnu target, without `-C target-feature=+crt-static`.",
			"%s is a static Rust program, and the runtime cannot be loaded into it",
			path);
		return;
	}
	own = diagnose_sites(diagnosis, binary, path);
	if (!binary_sites(binary)->count && !is_static_executable(binary)) {
		own = is_quick ? !binary_entries_refusal(binary)
		               : diagnose_entries(diagnosis, binary, path);
		refusal = own ? NULL : binary_entries(binary)->refusal;
	}
	if (own && !is_quick && is_rust(binary))
		check_rust_values(diagnosis, binary);
	others = check_libraries(diagnosis, binary);
	if (!own)
		diagnosis_add(diagnosis, others ? FINDING_WARNING : FINDING_ERROR,
		              refusal && (!is_ours_to_build(binary) || is_rust(binary))
		                      ? "Record its calls into libraries with --libcalls."
		                      : FIX_REBUILD,
		              "%s has no sites%s%s%s", path, refusal ? " and " : "", refusal ?: "",
		              others ? ", so only its libraries can be traced" : "");
	if (is_static_executable(binary) && !has_note(binary, LATENT_NOTE_RUNTIME))
		diagnosis_add(diagnosis, FINDING_ERROR, "Link it with `latent cc --link-runtime`.",
		              "%s is static and lacks the runtime, which cannot be loaded into it",
		              path);
	check_privileges(diagnosis, path);
}

static bool check_script(struct diagnosis *diagnosis, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	char line[256] = "";
	struct stat status;
	bool is_script = fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	                 read(fd, line, sizeof line - 1) > 2 && !memcmp(line, "#!", 2);

	if (fd >= 0)
		close(fd);
	if (!is_script)
		return false;
	line[strcspn(line, "\r\n")] = '\0';
	diagnosis_add(diagnosis, FINDING_ERROR,
	              "Check the programs that it starts: `latent record` traces those with sites.",
	              "%s is a script for %s, and has no sites of its own", path,
	              line + 2 + strspn(line + 2, " \t"));
	return true;
}

void diagnose_file(struct diagnosis *diagnosis, const char *path)
{
	struct binary *binary;
	int error = binary_open(path, &binary);

	if (!error)
		check_binary(diagnosis, binary);
	else if (error != -ENOEXEC || !check_script(diagnosis, path))
		diagnosis_add(diagnosis, FINDING_ERROR,
		              "Name a 64-bit executable or shared library that you can read.",
		              "%s: %s", path, binary_strerror(error));
	binary_close(binary);
}

char *diagnose_untraced(const char *command)
{
	struct diagnosis diagnosis = { .errors_only = true };
	char *path = process_find(command), *text = NULL;

	if (path)
		diagnose_file(&diagnosis, path);
	array_for_each(finding, &diagnosis.findings) {
		char *longer;

		if (finding->severity != FINDING_ERROR)
			continue;
		longer = xasprintf("%s%s%s\n%s", text ?: "", text ? "\n" : "", finding->text,
		                   finding->fix);
		free(text);
		text = longer;
	}
	diagnosis_free(&diagnosis);
	free(path);
	return text;
}

bool can_move_entries(const char *command)
{
	char *path = process_find(command);
	struct binary *binary = NULL;
	bool can = path && !binary_open(path, &binary) && !binary_sites(binary)->count &&
	           !binary_entries_refusal(binary);

	binary_close(binary);
	free(path);
	return can;
}
