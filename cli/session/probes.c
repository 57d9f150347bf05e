#include "cli/session/probes.h"

#include <stdio.h>
#include <string.h>

#include "cli/session/planner.h"
#include "cli/symbols/entries/probes.h"

#define LONGEST_TYPES 512
/* Further probes that are left alone are only counted. */
#define MOST_NAMED 5

struct probe_file {
	struct code_file asked; /* it has the binary if a probe is chosen */
	probe_array sites;
	uint32_t *ids; /* by site: its tracepoint, or 0 if it is not chosen or is left alone */
	string_array left_alone; /* a sentence for each */
};

struct declared {
	const char *name;
	int length; /* of the name; 0 if there is none */
	enum latent_kind kind;
};

/* Reads one [NAME:]TYPE, and moves past it and its comma. */
static bool take_declared(const char **text, struct declared *declared)
{
	static const struct {
		const char *word;
		enum latent_kind kind;
	} types[] = { { "str", LATENT_KIND_STRING },    { "ptr", LATENT_KIND_POINTER },
		      { "int", LATENT_KIND_SIGNED },    { "long", LATENT_KIND_SIGNED },
		      { "uint", LATENT_KIND_UNSIGNED }, { "ulong", LATENT_KIND_UNSIGNED } };
	const char *at = *text + strspn(*text, " ");
	size_t length = strcspn(at, ":,");

	*declared = (struct declared){ .name = at };
	if (at[length] == ':') {
		declared->length = (int)length;
		at += length + 1;
		at += strspn(at, " ");
	}
	length = strcspn(at, ", ");
	*text = at + length + strspn(at + length, " ");
	if (**text && *(*text)++ != ',')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strlen(types[i].word) == length && !memcmp(types[i].word, at, length))
			declared->kind = types[i].kind;
	return declared->kind;
}

const char *option_set_tracepoints(const struct option_spec *option, void *field, const char *text)
{
	struct selection *selection = field;
	string_array *patterns = &selection->tracepoints.patterns;
	const char *equals = strchr(text, '='), *rest = equals ? equals + 1 : "", *wanted;
	char *head = xstrndup(text, strcspn(text, "="));
	struct declared declared;

	wanted = option_set_patterns(option, patterns, head);
	free(head);
	while (selection->probe_types.count < patterns->count)
		array_push(&selection->probe_types, rest);
	if (strlen(rest) > LONGEST_TYPES)
		return "a list of types of at most " LATENT_STRING(LONGEST_TYPES) " bytes";
	while (equals && take_declared(&rest, &declared))
		equals = *rest ? equals : NULL;
	return equals ? "types such as 'db:query=id:int,text:str', from str, ptr, int, uint, long and ulong"
	              : wanted;
}

/* Those of the last pattern that has any. */
static const char *types_for(const struct selection *selection, const struct candidate *candidate)
{
	for (size_t i = selection->probe_types.count; i--;)
		if (*selection->probe_types.items[i] &&
		    candidate_matches(selection->tracepoints.patterns.items[i], candidate))
			return selection->probe_types.items[i];
	return "";
}

/* A pattern may match probes of several shapes, and only a whole word can be an address. */
static void retype(struct probe_argument *argument, enum latent_kind kind)
{
	bool is_address = kind == LATENT_KIND_STRING || kind == LATENT_KIND_POINTER;

	if (argument->kind != LATENT_KIND_OPAQUE &&
	    (!is_address || argument->size == sizeof(uint64_t)))
		argument->kind = (uint8_t)kind;
}

static uint32_t define(struct catalog *catalog, struct probe_site *site, const char *types)
{
	size_t room = strlen(site->name) + strlen(types) + (site->count + 1) * sizeof("arg00");
	struct latent_item *item = xcalloc(1, sizeof(*item) + room);
	char *end = stpcpy((char *)(item + 1), site->name) + 1;
	uint32_t id;

	item->arguments[0] = (uint8_t)site->count;
	for (size_t i = 0; i < site->count; i++) {
		struct declared declared = { 0 };

		if (*types && take_declared(&types, &declared))
			retype(&site->arguments[i], declared.kind);
		item->arguments[1 + i] = site->arguments[i].kind;
		end += 1 + (declared.length ? sprintf(end, "%.*s", declared.length, declared.name)
		                            : sprintf(end, "arg%zu", i));
	}
	item->size = (uint32_t)align_up((size_t)(end - (char *)item), sizeof(uint32_t));
	id = catalog_tracepoint(catalog, item);
	free(item);
	return id;
}

static struct candidate candidate_of(const struct probe_file *file, const struct probe_site *site)
{
	return (struct candidate){ .name = site->name, .module = file->asked.path };
}

static bool is_chosen(struct planner *planner, const struct probe_file *file,
                      const struct probe_site *site)
{
	struct candidate candidate = candidate_of(file, site);

	return pattern_set_matches(&planner->selection->tracepoints, &candidate);
}

static void choose(struct planner *planner, struct probe_file *file, size_t index)
{
	struct probe_site *site = &file->sites.items[index];
	struct candidate candidate = candidate_of(file, site);

	if (!site->obstacle && site->imports && planner->plain.libcalls)
		site->obstacle = "--libcalls diverts an instruction beside it";
	if (site->obstacle)
		array_push(&file->left_alone,
		           xasprintf("the probe %s at 0x%jx in %s is left alone, since %s%s",
		                     site->name, (uintmax_t)site->address,
		                     basename(file->asked.path), site->obstacle,
		                     site->refusal ?: ""));
	else
		file->ids[index] =
			define(&planner->catalog, site, types_for(planner->selection, &candidate));
}

static void examine(struct planner *planner, struct probe_file *file, int pid)
{
	bool wanted = false;

	planner_unlock(planner);
	code_file_open(&file->asked, pid);
	if (file->asked.binary)
		file->sites = probes_read(file->asked.binary);
	planner_lock(planner);
	file->ids = xcalloc(file->sites.count + 1, sizeof(*file->ids));
	array_for_each(site, &file->sites)
		wanted |= is_chosen(planner, file, site);
	if (!wanted) {
		binary_close(file->asked.binary);
		file->asked.binary = NULL;
		return;
	}
	planner_unlock(planner);
	probes_judge(&file->sites, file->asked.binary);
	planner_lock(planner);
	for (size_t i = 0; i < file->sites.count; i++)
		if (is_chosen(planner, file, &file->sites.items[i]))
			choose(planner, file, i);
}

static struct probe_file *find_file(const probe_files *files, const struct code_file *like)
{
	array_for_each(each, files)
		if (code_file_is_like(&(*each)->asked, like))
			return *each;
	return NULL;
}

static void list_probes(const struct probe_file *file, struct session_request *request)
{
	const char *last = request->entries + sizeof(request->entries) - MOVED_ENTRY_MAX -
	                   sizeof(struct probe);
	struct moved_entry *moved = (void *)request->entries;
	uint32_t index = request->first;

	for (request->count = 0; index < file->sites.count && (char *)moved <= last; index++) {
		if (!file->ids[index] || !probe_move(file->asked.binary, &file->sites.items[index],
		                                     file->asked.file_start, moved))
			continue;
		moved->word = file->ids[index];
		moved = entry_next(moved);
		request->count++;
	}
	request->first = index;
	request->total = (uint32_t)file->sites.count;
}

void probes_answer(struct planner *planner, struct session_request *request, int pid)
{
	struct code_file asked = planner_identify(request, pid);
	struct probe_file *file = find_file(&planner->probes, &asked);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->asked = asked;
		file->asked.path = xstrdup(asked.path);
		examine(planner, file, pid);
		array_push(&planner->probes, file);
	}
	list_probes(file, request);
}

bool probes_cover(const probe_files *files, const struct code_file *like, uint64_t start,
                  uint64_t end)
{
	const struct probe_file *file = find_file(files, like);

	for (size_t i = 0; file && i < file->sites.count; i++)
		if (file->ids[i] && file->sites.items[i].start < end &&
		    file->sites.items[i].end > start)
			return true;
	return false;
}

bool probes_were_left_alone(const probe_files *files)
{
	array_for_each(each, files)
		if ((*each)->left_alone.count)
			return true;
	return false;
}

void probes_summarise(const probe_files *files, struct pipeline *pipeline)
{
	array_for_each(each, files) {
		const string_array *lines = &(*each)->left_alone;

		for (size_t i = 0; i < min(lines->count, (size_t)MOST_NAMED); i++)
			pipeline_missing(pipeline, "%s", lines->items[i]);
		if (lines->count > MOST_NAMED)
			pipeline_missing(
				pipeline,
				"in all, %zu chosen probes are left alone\n`latent list %s` gives the reasons.",
				lines->count, (*each)->asked.path);
	}
}

void probe_files_free(probe_files *files)
{
	array_for_each(each, files) {
		struct probe_file *file = *each;

		array_for_each(line, &file->left_alone)
			free((void *)*line);
		array_free(&file->left_alone);
		binary_close(file->asked.binary);
		probes_free(&file->sites);
		free(file->asked.path);
		free(file->ids);
		free(file);
	}
	array_free(files);
}
