/* The parser and the compiler of --value and --when, on any text, with this program's own types. */
#include <string.h>

#include "check.h"
#include "cli/symbols/values/expression.h"

struct sample {
	struct sample *next;
	const char *text;
	void *any;
	char tag[4];
	short grid[2][3];
	unsigned low : 3;
	enum {
		OFF,
		ON
	} state;
	union {
		float weight;
		double price;
	};
};

struct pair {
	int x, y[2];
};

struct sample global;

/* External, so that it is called as it is written. */
__attribute__((noinline)) long target(struct sample *s, struct pair p, double d, int n)
{
	return s->low + p.x + p.y[0] + p.y[1] + (long)d + n + global.low;
}

static struct subject *the_subject(void)
{
	static struct signature signature;
	static struct subject subject;
	static struct scope scope;
	struct function *function;
	size_t count;

	if (subject.scope)
		return &subject;
	CHECK(!target(&global, (struct pair){ 0 }, 0, 0));
	CHECK(!binary_open("/proc/self/exe", &scope.binary));
	for (function = binary_functions(scope.binary, &count);
	     strcmp(function->symbol, "target") != 0; function++)
		CHECK(--count);
	CHECK(signature_from_dwarf(&signature, scope.binary, function, function->address));
	subject = (struct subject){ &scope,
		                    { signature.entry, "target" },
		                    convention_by_machine(binary_machine(scope.binary)),
		                    .arguments = &signature.arguments };
	return &subject;
}

/* Each name that is not found costs a search of the whole file, so most are not looked for. */
static bool has_only_known_names(const struct expression *expression)
{
	static const char known[] = " s p d n global ON sample pair arg1 arg2 arg9 q ";

	array_for_each(node, &expression->nodes) {
		char *word = xasprintf(" %s ", (*node)->text ?: "s");
		bool unknown = ((*node)->kind == NODE_NAME || (*node)->kind == NODE_CAST) &&
		               !strstr(known, word);

		free(word);
		if (unknown)
			return false;
	}
	return true;
}

static void compile(struct expression *expression,
                    bool (*compiler)(struct expression *, struct subject *, struct bytecode *))
{
	struct bytecode code = { 0 };

	if (compiler(expression, the_subject(), &code))
		CHECK(code.steps.count && code_fits(&code));
	else
		CHECK(expression->error && !code.steps.count && !code.fields.count);
	code_free(&code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	const char *start = expression_find(text);
	struct expression expression;

	CHECK(!start || (start > text && start[-1] == '='));
	if (!expression_parse(&expression, text)) {
		CHECK(expression.error);
	} else if (has_only_known_names(&expression)) {
		compile(&expression, expression_compile_value);
		compile(&expression, expression_compile_condition);
	}
	expression_free(&expression);
	free(text);
	return 0;
}
