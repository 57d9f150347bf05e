#include <inttypes.h>
#include <string.h>

#include "cli/attach/process.h"
#include "cli/base/command.h"
#include "cli/base/out.h"
#include "cli/base/units.h"
#include "cli/toolchain/diagnosis.h"
#include "cli/toolchain/inventory.h"
#include "cli/views/report/sheet.h"
#include "trace/read/name.h"

struct list_settings {
	string_array patterns;
	bool lines;
	enum sheet_format format;
	int pid;
};

extern const struct command cmd_list;

static bool is_wanted(const struct list_settings *settings, const struct inventory_item *item)
{
	struct candidate candidate = { .module = binary_path(item->binary) };

	if (item->function)
		candidate = function_candidate(item->binary, item->function, candidate.module);
	candidate.name = item->name;
	array_for_each(pattern, &settings->patterns)
		if (candidate_matches(*pattern, &candidate))
			return true;
	return !settings->patterns.count;
}

static const char *module_of(const struct inventory_item *item)
{
	return basename(binary_path(item->binary));
}

static char *other_names(const struct inventory_item *item)
{
	return alias_names(item->name, item->function ? item->function->aliases : NULL);
}

static void print_row(struct out *out, const struct inventory_item *item,
                      const struct source_line *source)
{
	char *others = other_names(item), *mark = alias_mark(others);

	out_printf(out, "%-10s  %-5s  %10" PRIx64 "  ", item->kind, item->state, item->address);
	out_text(out, item->name);
	out_text(out, mark);
	free(mark);
	free(others);
	if (item->remark) {
		out_string(out, "  (");
		out_text(out, item->remark);
		out_char(out, ')');
	}
	if (source->file) {
		out_string(out, "  ");
		out_text(out, source->file);
		out_printf(out, ":%u", source->line);
	}
	out_char(out, '\n');
}

static void print_csv(struct out *out, const struct inventory_item *item,
                      const struct source_line *source)
{
	const char *cells[] = { item->kind,  item->name,   item->symbol, module_of(item),
		                item->state, item->remark, source->file };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
		out_csv(out, cells[i] ?: "");
		out_char(out, ',');
	}
	if (source->file)
		out_u64(out, source->line);
	out_printf(out, ",0x%" PRIx64 "\n", item->address);
}

static void print_member(struct out *out, const char *key, const char *value)
{
	if (!value)
		return;
	out_printf(out, "\"%s\": ", key);
	out_json(out, value);
	out_string(out, ", ");
}

static void print_json(struct out *out, const struct inventory_item *item,
                       const struct source_line *source)
{
	char *others = other_names(item);

	out_string(out, "\n  {");
	print_member(out, "kind", item->kind);
	print_member(out, "name", item->name);
	print_member(out, "symbol", item->symbol);
	print_member(out, "aliases", *others ? others : NULL);
	free(others);
	print_member(out, "module", module_of(item));
	print_member(out, "state", item->state);
	print_member(out, "remark", item->remark);
	print_member(out, "file", source->file);
	if (source->file)
		out_printf(out, "\"line\": %u, ", source->line);
	out_printf(out, "\"address\": %" PRIu64 "}", item->address);
}

static const struct {
	const char *head, *between, *tail;
	void (*print)(struct out *out, const struct inventory_item *item,
	              const struct source_line *source);
} formats[] = {
	[SHEET_TABLE] = { "KIND        STATE     ADDRESS  NAME\n", "", "", print_row },
	[SHEET_CSV] = { "kind,name,symbol,module,state,remark,file,line,address\n", "", "",
	                print_csv },
	[SHEET_JSON] = { "{\"items\": [", ",", "\n]}\n", print_json },
};

static void print_share(struct out *out, const inventory *items)
{
	size_t total = 0, traced = 0;

	array_for_each(item, items) {
		total += item->is_plain;
		traced += item->is_plain && strcmp(item->state, STATE_NEVER) != 0;
	}
	if (total)
		out_printf(out, "\n%s of %s functions without a site can be traced (%zu.%zu%%).\n",
		           format_count(traced).text, format_count(total).text,
		           traced * 100 / total, traced * 1000 / total % 10);
}

static bool has_stripped_file(const inventory *items)
{
	array_for_each(item, items)
		if (!binary_has_symbols(item->binary))
			return true;
	return false;
}

static void print_items(const struct list_settings *settings, const inventory *items)
{
	const char *first = settings->patterns.count ? settings->patterns.items[0] : "*";
	struct out *out = NULL;

	array_for_each(item, items) {
		struct source_line source;

		if (!is_wanted(settings, item))
			continue;
		if (out) {
			out_string(out, formats[settings->format].between);
		} else {
			out = out_paged();
			out_string(out, formats[settings->format].head);
		}
		if (!settings->lines || !binary_source_line(item->binary, item->address, &source))
			source.file = NULL;
		formats[settings->format].print(out, item, &source);
	}
	if (!out)
		die("nothing matches '%s'\nLeave out -P to see every name.%s%s", first,
		    pattern_advice(first),
		    has_stripped_file(items)
		            ? "\nIn a stripped file, only what it exports has names. " FIX_STRIPPED
		            : "");
	out_string(out, formats[settings->format].tail);
	if (settings->format == SHEET_TABLE && !settings->patterns.count)
		print_share(out, items);
	out_close(out);
}

static _Noreturn void die_empty(const char *path, int error)
{
	char *reason = diagnose_untraced(strchr(path, '/') ? path : xasprintf("./%s", path));

	if (reason)
		die("%s", reason);
	if (error)
		die("cannot read %s: %s", path, binary_strerror(error));
	die("%s has no sites\n`latent check` shows which of its libraries have some.", path);
}

static void list_file(inventory *items, binary_array *binaries, const char *operand)
{
	char *path = inspect_operand(operand);
	struct binary *binary;
	int error = binary_open(path, &binary);

	if (!error)
		inventory_add(items, *array_push(binaries, binary), true);
	if (!items->count)
		die_empty(path, error);
	free(path);
}

static void list_process(inventory *items, binary_array *binaries, int pid)
{
	struct remote remote;

	if (!remote_open(&remote, pid))
		exit(EXIT_FAILURE);
	process_inventory(items, binaries, &remote);
	remote_close(&remote);
	if (!items->count)
		die("process %d has no sites\n`latent check -p %d` says more.", pid, pid);
}

static int run(int argc, char **argv)
{
	struct list_settings settings = { 0 };
	int operands = command_parse(&cmd_list, &settings, argc, argv);
	binary_array binaries = { 0 };
	inventory items = { 0 };

	if (operands != !settings.pid)
		die_usage("name one executable or library, or a process with -p");
	if (settings.pid)
		list_process(&items, &binaries, settings.pid);
	else
		list_file(&items, &binaries, argv[0]);
	print_items(&settings, &items);
	inventory_free(&items);
	array_free(&settings.patterns);
	binaries_close(&binaries);
	return EXIT_SUCCESS;
}

static const struct option_spec options[] = {
	{ 'p', "pid", "PID", "list a running process, as it is now",
	  OPTION_CUSTOM(struct list_settings, pid, option_set_pid) },
	{ 'P', "pattern", "PATTERN", "list only what matches",
	  OPTION_PATTERNS(struct list_settings, patterns) },
	{ 'l', "lines", NULL, "show source files and lines",
	  OPTION_FLAG(struct list_settings, lines) },
	{ 0, "format", "FORMAT", "how to print",
	  OPTION_CHOICE(struct list_settings, format, sheet_format_names) },
	{ 0 },
};

const struct command cmd_list = {
	.name = "list",
	.section = COMMAND_BUILD,
	.summary = "list what can be traced or switched in a program",
	.usage = "[OPTION...] FILE\n[OPTION...] -p PID",
	.description =
		"Lists the functions, static keys, static calls, tracepoints and USDT probes of an executable or a shared library, in the state that they start in. A function marked "
		"as untimed depends on its return address, so its calls are only counted. In a file without sites, one whose state is \"never\" is left alone, for the reason that follows it.",
	.groups = (const struct option_group[]){ { "Options", options, 0 }, { 0 } },
	.examples =
		(const struct command_example[]){
			{ "latent list ./prog", "everything" },
			{ "latent list -l -P 'parse_*' ./prog", "see what a pattern would select" },
			{ 0 },
		},
	.run = run,
};
