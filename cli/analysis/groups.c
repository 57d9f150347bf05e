#include "cli/analysis/groups.h"

#include <string.h>

#include "cli/analysis/focus.h"
#include "cli/base/message.h"
#include "cli/base/units.h"
#include "cli/base/value_text.h"

#define NAMES_OFFERED (2 * TRACE_MAX_FIELDS)

/* Whether the @length bytes of @name are @typed, but for spaces. */
static bool is_spelled(const char *name, size_t length, const char *typed)
{
	for (const char *end = name + length;; name++, typed++) {
		while (name < end && *name == ' ')
			name++;
		typed += strspn(typed, " ");
		if (name == end || *name != *typed)
			return name == end && !*typed;
	}
}

static bool is_named(const char *name, size_t length, const char *typed)
{
	const char *cast_end = *name == '(' ? memchr(name, ')', length) : NULL;

	return is_spelled(name, length, typed) ||
	       (cast_end &&
	        is_spelled(cast_end + 1, length - (size_t)(cast_end + 1 - name), typed));
}

/* A struct's members go together, as "{x=1, y=2}". */
static char *struct_text(const struct trace_values *values, size_t first)
{
	const struct trace_value *start = &values->items[first];
	struct trace_values *members =
		xmalloc(sizeof(*members) + (values->count - first) * sizeof(*start));
	char *text;

	members->count = 0;
	for (const struct trace_value *value = start;
	     value < values->items + values->count && value->whole == start->whole &&
	     !strncmp(value->name, start->name, start->whole - 1U);
	     value++) {
		struct trace_value *member = &members->items[members->count++];

		*member = *value;
		member->name += member->whole - 1;
		member->whole = 1;
		member->late = false;
	}
	text = trace_values_text(members);
	free(members);
	return text;
}

static void note_name(struct groups *groups, char *key)
{
	bool wanted = !groups->found && groups->names.count < NAMES_OFFERED;

	array_for_each(name, &groups->names)
		wanted = wanted && strcmp(*name, key) != 0;
	if (wanted)
		array_push(&groups->names, key);
	else
		free(key);
}

/* Sets the texts of @group, if one of @values has the name. */
static bool describe(struct groups *groups, const struct trace_values *values, bool result,
                     struct group *group)
{
	for (size_t i = 0; values && i < values->count && !group->text; i++) {
		const struct trace_value *value = &values->items[i];
		char *key = trace_value_key(value, result);
		size_t member = value->whole ? strlen(value->name) - (value->whole - 1U) : 0;

		if (is_named(key, strlen(key), groups->by)) {
			group->text = trace_value_text(value);
			group->plain = trace_value_plain(value);
		} else if (member && is_named(key, strlen(key) - member, groups->by)) {
			group->text = struct_text(values, i);
			group->plain = xstrdup(group->text);
		}
		note_name(groups, key);
	}
	return group->text;
}

/* The key under which @text is, or is to be, in the map. */
static uint64_t find_key(const struct groups *groups, const char *text)
{
	uint64_t key = 0;
	size_t number;

	for (const char *at = text; *at; at++)
		key = (key + (uint8_t)*at) * UINT64_C(0x100000001b3);
	while ((number = trace_map_get(&groups->numbers, key)) &&
	       strcmp(groups->rows.items[number - 1].text, text) != 0)
		key++;
	return key;
}

static size_t place_text(struct groups *groups, const char *text, const char *plain)
{
	uint64_t key = find_key(groups, text);
	size_t number = trace_map_get(&groups->numbers, key);

	if (number)
		return number - 1;
	/* No value is written with a parenthesis first. */
	if (groups->rows.count >= groups->limit && *text != '(')
		return place_text(groups, GROUP_OTHERS, GROUP_OTHERS);
	array_push(&groups->rows, (struct group){ .text = xstrdup(text), .plain = xstrdup(plain) });
	trace_map_put(&groups->numbers, key, groups->rows.count);
	return groups->rows.count - 1;
}

/* SIZE_MAX if the value is not among these. */
static size_t place_values(struct groups *groups, const struct trace_values *arguments,
                           const struct trace_values *result)
{
	struct group group = { 0 };
	size_t number;

	if (!describe(groups, arguments, false, &group) && !describe(groups, result, true, &group))
		return SIZE_MAX;
	groups->found = true;
	number = place_text(groups, group.text, group.plain);
	free(group.text);
	free(group.plain);
	return number;
}

size_t groups_place(struct groups *groups, const struct trace_values *arguments,
                    const struct trace_values *result)
{
	size_t number = place_values(groups, arguments, result);

	return number != SIZE_MAX ? number : place_text(groups, GROUP_WITHOUT, GROUP_WITHOUT);
}

struct group_reading {
	struct groups *groups;
	bool *chosen;          /* by function */
	struct trace_map open; /* how many calls, by their stack and group */
	unsigned lacks;
};

static uint64_t open_key(const struct trace_call *call)
{
	return (uint64_t)call->stack->slot << 32 | call->user;
}

/* A call's `user` is its group plus 1, if that is known at its entry. */
static void on_enter(void *context, struct trace_call *call)
{
	struct group_reading *reading = context;

	if (reading->chosen[call->function->index])
		call->user = place_values(reading->groups, call->arguments, NULL) + 1;
	if (call->user)
		trace_map_put(&reading->open, open_key(call),
		              trace_map_get(&reading->open, open_key(call)) + 1);
}

/* Time counts once where calls of one group lie inside one another. */
static void on_leave(void *context, struct trace_call *call)
{
	struct group_reading *reading = context;
	struct trace_call counted = *call;
	size_t number = call->user - 1, open;

	if (!reading->chosen[call->function->index])
		return;
	if (call->user) {
		open = trace_map_take(&reading->open, open_key(call));
		counted.flags &= (uint16_t)~TRACE_CALL_RECURSIVE;
		if (open > 1) {
			trace_map_put(&reading->open, open_key(call), open - 1);
			counted.flags |= TRACE_CALL_RECURSIVE;
		}
	} else {
		number = groups_place(reading->groups, call->arguments, call->result);
	}
	call_stats_add(&reading->groups->rows.items[number].stats, &counted);
}

int groups_read(struct groups *groups, struct trace *trace, const struct trace_filter *filter,
                const string_array *patterns)
{
	struct group_reading reading = { .groups = groups,
		                         .chosen = functions_matching(trace, patterns) };
	struct trace_visitor visitor = { .context = &reading,
		                         .enter = on_enter,
		                         .leave = on_leave,
		                         .untimed = on_leave,
		                         .values = true,
		                         .folds = true };
	int result = trace_read(trace, filter, &visitor);

	array_for_each(function, &trace->functions)
		if (reading.chosen[(*function)->index])
			reading.lacks |= trace_lacks(trace, *function);
	array_for_each(group, &groups->rows)
		group->stats.lacks |= reading.lacks;
	trace_map_free(&reading.open);
	free(reading.chosen);
	return result;
}

static void warn_of_calls_without(const struct groups *groups)
{
	uint64_t calls = 0, without = 0;

	array_for_each(group, &groups->rows) {
		calls += group->stats.calls;
		without += strcmp(group->text, GROUP_WITHOUT) ? 0 : group->stats.calls;
	}
	if (without)
		print_warning(
			"%s of %s calls lack the value, so the other groups may be too small\n"
			"Folded calls have none, and a budget may skip some. Record with -t 0 --max-overhead off to have them all.",
			format_count(without).text, format_count(calls).text);
}

bool groups_check(const struct groups *groups)
{
	char *list = xstrdup("");

	array_for_each(name, &groups->names) {
		char *start = list;

		list = xasprintf("%s%s'%s'", start, *start ? ", " : "", *name);
		free(start);
	}
	if (!groups->found && *list)
		print_error("no call of that function has the value '%s'\nThey have %s.",
		            groups->by, list);
	else if (!groups->found)
		print_error("no call of that function has any value\n"
		            "Record one with --value 'FUNCTION=%s', or with -A or -R.",
		            groups->by);
	else
		warn_of_calls_without(groups);
	free(list);
	return groups->found;
}

void groups_to_profile(struct groups *groups, struct profile *profile)
{
	array_for_each(group, &groups->rows) {
		struct profile_key key = { .name = group->text,
			                   .symbol = group->plain,
			                   .module = "",
			                   .build_id = "",
			                   .file = "",
			                   .site_file = "",
			                   .thread_name = "",
			                   .aliases = "" };

		array_push(&profile->rows, (struct profile_row){ key, group->stats });
		group->stats = (struct call_stats){ 0 };
	}
}

void groups_free(struct groups *groups)
{
	array_for_each(group, &groups->rows) {
		free(group->text);
		free(group->plain);
		histogram_free(&group->stats.durations);
	}
	array_for_each(name, &groups->names)
		free(*name);
	array_free(&groups->rows);
	array_free(&groups->names);
	trace_map_free(&groups->numbers);
}
