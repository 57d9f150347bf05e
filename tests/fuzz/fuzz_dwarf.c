/* The reader of prototypes and source lines, on any bytes. */
#include "check.h"
#include "cli/symbols/values/expression.h"
#include "cli/symbols/values/fields.h"
#include "input.h"

static void examine_function(struct scope *scope, struct function *function)
{
	static const char *const texts[] = { "arg1->a[1]", "sink", "(struct pair *)arg2", "*arg1" };
	struct signature signature = { 0 };
	struct subject subject = { scope, .viewpoint.name = function_name(function),
		                   .convention =
		                           convention_by_machine(binary_machine(scope->binary)),
		                   .arguments = &signature.arguments };
	struct bytecode code = { 0 };
	struct expression expression;

	if (!signature_from_dwarf(&signature, scope->binary, function, function->address + 8))
		return;
	subject.viewpoint.entry = signature.entry;
	fields_add_result(scope, &code, &signature.result);
	fields_add_arguments(scope, &code, &signature.arguments, 0);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CHECK(expression_parse(&expression, texts[i]));
		expression_compile_value(&expression, &subject, &code);
		expression_free(&expression);
	}
	CHECK(code_fits(&code));
	code_free(&code);
	array_free(&signature.arguments);
}

static void examine(struct binary *binary)
{
	struct scope scope = { .binary = binary };
	size_t count;

	for (struct function *function = binary_functions(binary, &count); count--; function++) {
		binary_source_line(binary, function->address, &(struct source_line){ 0 });
		examine_function(&scope, function);
	}
	scope_free(&scope);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return with_binary(data, size, examine);
}
