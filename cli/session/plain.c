#include "cli/session/plain.h"

#include <string.h>

#include "cli/base/units.h"
#include "cli/session/planner.h"
#include "cli/symbols/entries/entries.h"
#include "cli/symbols/inlining.h"
#include "cli/toolchain/diagnosis.h"
#include "common/glob.h"

struct plain_file {
	struct code_file asked; /* what tells it from others; it has the binary unless @file does */
	struct code_file *file; /* NULL if none of its functions is chosen */
	const char *refusal;
	bool is_stripped, warned;
	size_t chosen, left_alone;
	char *example; /* of those, with the reason */
};

/* Why the function is left alone, or NULL. */
static const char *obstacle_of(const struct planner *planner, const struct plain_file *known,
                               const struct function_entry *entry)
{
	uint64_t end = entry->address + entry->lead + entry_span(entry);

	if (entry->obstacle)
		return entry_obstacle_text(entry->obstacle);
	if (planner->plain.libcalls && entry->imports)
		return "--libcalls diverts one of its first instructions";
	if (probes_cover(&planner->probes, &known->asked, entry_site(entry), end))
		return "a probe that -T has chosen lies among its first instructions";
	return NULL;
}

static struct candidate candidate_of(struct plain_file *known, const struct function_entry *entry,
                                     struct nameless *room)
{
	return candidate_at(known->asked.binary, entry->address, known->asked.path, room);
}

/* Returns what the strongest pattern that matches anything in the file asks for. */
static enum reach find_reach(struct planner *planner, struct plain_file *known,
                             const struct entries *entries, const struct reaching *how)
{
	enum reach reach = REACH_NONE;
	struct nameless room;

	array_for_each(entry, &entries->functions) {
		struct candidate candidate = candidate_of(known, entry, &room);

		reach = max(reach, selection_reach(planner->selection, how, &candidate));
		if (reach == REACH_CALLEES ||
		    (reach && !selection_may_reach_callees(planner->selection)))
			break;
	}
	return reach;
}

/* A snapshot that can never come is not worth waiting for, so that is said at once. */
static void note_left_alone(struct selection *selection, struct plain_file *known,
                            const char *reason, const struct candidate *candidate)
{
	char *name = symbol_display_name(candidate->symbol);

	if (!known->left_alone++)
		known->example = xasprintf("%s, since %s", name, reason);
	if (!known->warned && (known->warned = selection_watch(selection, candidate)))
		print_warning(
			"--snapshot-when matches %s, which is left alone since %s\nName its caller.",
			name, reason);
	free(name);
}

static uint32_t plan_entry(struct planner *planner, struct plain_file *known,
                           const struct function_entry *entry, bool chosen,
                           const struct candidate *candidate)
{
	const char *obstacle = obstacle_of(planner, known, entry);

	known->chosen += chosen;
	if (obstacle) {
		if (chosen)
			note_left_alone(planner->selection, known, obstacle, candidate);
		return PLAN_SKIP;
	}
	planner->catalog.wanted += chosen;
	if (chosen && selection_counts(planner->selection, candidate))
		return PLAN_COUNTED | (entry->untimed ? PLAN_UNSEEN : PLAN_SKIP);
	if (entry->untimed)
		return chosen ? PLAN_UNTIMED : PLAN_UNSEEN;
	return chosen ? PLAN_TIMED : PLAN_SKIP;
}

static void plan_file(struct planner *planner, struct plain_file *known, const struct reaching *how,
                      bool whole)
{
	struct code_file *file = known->file;
	struct nameless room;

	for (uint32_t i = 0; i < file->count; i++) {
		const struct function_entry *entry = &file->entries[i];
		struct candidate candidate = candidate_of(known, entry, &room);
		bool chosen = (whole || selection_reach(planner->selection, how, &candidate)) &&
		              selection_wants(planner->selection, &candidate);

		file->offsets[i] = (uint32_t)(entry->address - file->file_start);
		file->plans[i] = (uint8_t)plan_entry(planner, known, entry, chosen, &candidate);
	}
	file->planned = file->count;
}

static void examine(struct planner *planner, struct plain_file *known, const struct reaching *how,
                    int pid)
{
	struct code_file wanted = known->asked;
	const struct entries *entries = NULL;
	enum reach reach;

	planner_unlock(planner);
	code_file_open(&wanted, pid);
	if (wanted.binary) {
		entries = binary_entries(wanted.binary);
		known->is_stripped = !binary_has_symbols(wanted.binary);
	}
	planner_lock(planner);
	known->asked.binary = wanted.binary;
	known->refusal = entries ? entries->refusal : "cannot be read";
	reach = known->refusal ? REACH_NONE : find_reach(planner, known, entries, how);
	if (!reach)
		return;
	wanted.count = (uint32_t)entries->functions.count;
	wanted.entries = entries->functions.items;
	known->file = planner_add(planner, &wanted, pid);
	if (known->file)
		plan_file(planner, known, how, reach == REACH_CALLEES && how->is_program);
}

static struct plain_file *find_file(struct planner *planner, struct session_request *request,
                                    const struct reaching *how, int pid)
{
	struct code_file asked = planner_identify(request, pid);
	struct plain_file *known;

	array_for_each(each, &planner->plain.files)
		if (code_file_is_like(&(*each)->asked, &asked))
			return *each;
	known = xcalloc(1, sizeof(*known));
	known->asked = asked;
	known->asked.path = xstrdup(asked.path);
	examine(planner, known, how, pid);
	return *array_push(&planner->plain.files, known);
}

/* An answer has one kind of jump. So the file is gone through twice, first for the long ones. */
static void list_entries(struct planner *planner, struct code_file *file,
                         struct session_request *request, uint32_t turn)
{
	const char *last = request->entries + sizeof(request->entries) - MOVED_ENTRY_MAX;
	struct moved_entry *moved = (void *)request->entries;
	bool has_long = false;

	for (; turn < 2 * file->count; turn++) {
		uint32_t index = turn % file->count;
		const struct function_entry *entry = &file->entries[index];

		if (file->plans[index] == PLAN_SKIP || entry->is_long != (turn == index))
			continue;
		if ((char *)moved > last || request->count == REQUEST_ENTRY_COUNT ||
		    (has_long && !entry->is_long))
			break;
		if (!entry_move(file->binary, entry, file->file_start, moved))
			continue;
		has_long = entry->is_long;
		moved->word = planner_site_word(planner, file, index);
		moved = entry_next(moved);
		request->count++;
	}
	request->first = turn;
	request->total = 2 * file->count;
	request->position = file->position;
	file->loaded_at = request->start;
}

void plain_answer(struct planner *planner, struct session_request *request, int pid)
{
	struct plain_files *plain = &planner->plain;
	bool is_executable = request->count;
	struct reaching how = { .path = request->path, .by_module = !planner->libcalls.all };
	struct plain_file *known;

	request->count = request->total = 0;
	if (!plain->program && is_executable)
		plain->program = xstrdup(request->path);
	how.is_program =
		is_executable && (planner->attached || !strcmp(plain->program, request->path));
	if (!selection_reach(planner->selection, &how, NULL))
		return;
	known = find_file(planner, request, &how, pid);
	if (known->file)
		list_entries(planner, known->file, request, request->first);
}

static bool is_own(const struct plain_file *known)
{
	const char *path = known->asked.path;

	return !strncmp(basename(path), "liblatent", strlen("liblatent")) ||
	       glob_match("*/latent/preload.so", path);
}

void plain_summarise(const struct plain_files *plain, struct pipeline *pipeline)
{
	array_for_each(each, &plain->files) {
		const struct plain_file *known = *each;
		const char *path = known->asked.path;

		if (known->refusal && !is_own(known))
			pipeline_missing(pipeline, "%s has no sites, and is left alone since it %s",
			                 path, known->refusal);
		else if (known->left_alone == 1)
			pipeline_missing(pipeline, "one chosen function of %s is left alone: %s",
			                 basename(path), known->example);
		else if (known->left_alone)
			pipeline_missing(
				pipeline,
				"%s of the %s chosen functions of %s are left alone, and their time counts as their callers'\n`latent list %s` gives the reasons.",
				format_count(known->left_alone).text,
				format_count(known->chosen).text, basename(path), path);
	}
}

bool plain_was_searched(const struct plain_files *plain)
{
	array_for_each(each, &plain->files)
		if (!(*each)->refusal)
			return true;
	return false;
}

void plain_inlined_into(const struct plain_files *plain, const char *pattern, string_array *hosts)
{
	array_for_each(each, &plain->files)
		if ((*each)->asked.binary)
			binary_inlined_into((*each)->asked.binary, pattern, hosts);
}

char *plain_advice(const struct plain_files *plain)
{
	array_for_each(each, &plain->files)
		if ((*each)->is_stripped && !(*each)->refusal)
			return xasprintf("\n%s is stripped, so only what it exports has names. %s",
			                 basename((*each)->asked.path), FIX_STRIPPED);
	return xstrdup("");
}

void plain_free(struct plain_files *plain)
{
	array_for_each(each, &plain->files) {
		if (!(*each)->file)
			binary_close((*each)->asked.binary);
		free((*each)->asked.path);
		free((*each)->example);
		free(*each);
	}
	array_free(&plain->files);
	free(plain->program);
}
