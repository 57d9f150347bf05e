/* Reading the options that ask for values, and telling what came of them. */
#include <string.h>

#include "cli/base/message.h"
#include "cli/session/values.h"
#include "cli/symbols/values/spec.h"

static const char *add_spec(value_patterns *patterns, const char *option, const char *text,
                            size_t most)
{
	struct value_pattern *added = array_push(
		patterns, (struct value_pattern){ .option = option, .pattern = xstrdup(text) });
	char *spec = (char *)spec_find(added->pattern);

	if (!spec)
		return NULL;
	spec[-1] = '\0';
	if (spec_parse(&added->spec, spec) && added->spec.count <= most)
		return NULL;
	return most == 1
	               ? "PATTERN or PATTERN=TYPE, where TYPE is " TYPE_WORDS
	               : "PATTERN or PATTERN=[NAME:]TYPE,... with up to 32 types, each " TYPE_WORDS
	                 "; --value takes an expression";
}

const char *option_set_arguments(const struct option_spec *option, void *field, const char *text)
{
	(void)option;
	return add_spec(field, "-A", text, TRACE_MAX_FIELDS);
}

const char *option_set_result(const struct option_spec *option, void *field, const char *text)
{
	(void)option;
	return add_spec(field, "-R", text, 1);
}

const char *option_set_expression(const struct option_spec *option, void *field, const char *text)
{
	const char *expression = expression_find(text);
	size_t length = expression ? (size_t)(expression - text) - 1 : 0;
	bool condition = !strcmp(option->name, "when");
	value_patterns *patterns = field;
	struct value_pattern *added;

	while (length && text[length - 1] == ' ')
		length--;
	/* As in 'n==3' or 'n>=3', where the function has been forgotten. */
	if (!length || *expression == '=' ||
	    (strchr("<!", text[length - 1]) && !strstr(text, "operator")) ||
	    (text[length - 1] == '>' && !memchr(text, '<', length) && !strstr(text, "operator")))
		return condition ? "a function, '=' and a condition, such as 'serve=r->size > 100'"
		                 : "a function, '=' and an expression, such as 'serve=r->path'";
	added = array_push(patterns,
	                   (struct value_pattern){ .option = condition ? "--when" : "--value",
	                                           .typed_as = text,
	                                           .pattern = xstrndup(text, length) });
	if (!expression_parse(&added->expression, expression))
		die_usage("%s for %s: %s", added->option, added->pattern, added->expression.error);
	return NULL;
}

bool value_patterns_match(const value_patterns *patterns, const struct candidate *candidate)
{
	array_for_each(pattern, patterns)
		if (candidate_matches(pattern->pattern, candidate))
			return true;
	return false;
}

static void warn_of(const value_patterns *patterns, const char *example)
{
	array_for_each(pattern, patterns) {
		if (!pattern->matched)
			print_warning(
				"%s '%s' matches no recorded function\n"
				"`latent list PROGRAM` shows the names. Those in libraries without sites need --libcalls.",
				pattern->option, pattern->pattern);
		else if (example && !pattern->typed)
			print_warning("%s '%s' found no types, so it recorded nothing\n"
			              "Build with -g, or give them, as in %s '%s=%s'.",
			              pattern->option, pattern->pattern, pattern->option,
			              pattern->pattern, example);
	}
}

void values_warn(const struct values *values)
{
	warn_of(&values->arguments, "path:str,flags:int");
	warn_of(&values->results, "int");
	warn_of(&values->expressions, NULL);
	warn_of(&values->conditions, NULL);
}

static void free_patterns(value_patterns *patterns)
{
	array_for_each(pattern, patterns) {
		free(pattern->pattern);
		array_free(&pattern->spec);
		expression_free(&pattern->expression);
	}
	array_free(patterns);
}

void values_free(struct values *values)
{
	free_patterns(&values->arguments);
	free_patterns(&values->results);
	free_patterns(&values->expressions);
	free_patterns(&values->conditions);
	array_for_each(scope, &values->scopes)
		scope_free(scope);
	array_free(&values->scopes);
	array_free(&values->plans);
	recipes_free(&values->book);
}
