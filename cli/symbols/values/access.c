/* The parts of an expression that reach data: names, members, indexes, casts and buffers. */
#include <string.h>

#include "cli/base/suggest.h"
#include "cli/symbols/values/compiler.h"
#include "cli/symbols/values/container.h"
#include "cli/symbols/values/spec.h"

#define NAMES_OFFERED 3
#define NAMES_LISTED 12

/* The names that were there, for the message about one that was not. */
struct choices {
	const char *typed;
	ARRAY(struct suggestion) names;
};

static void add_choice(struct choices *choices, const char *name)
{
	struct suggestion suggestion = { .typed = choices->typed };

	suggest(&suggestion, name);
	if (!suggestion.best)
		suggestion = (struct suggestion){ .best = name, .distance = UINT32_MAX };
	array_push(&choices->names, suggestion);
}

static bool add_member_choice(void *context, const struct member *member)
{
	if (*member->name && strncmp(member->name, "_vptr", strlen("_vptr")) != 0)
		add_choice(context, member->name);
	return false;
}

static int nearest_first(const void *a, const void *b)
{
	const struct suggestion *left = a, *right = b;

	return (left->distance > right->distance) - (left->distance < right->distance)
	               ?: strcmp(left->best, right->best);
}

/* A line that offers the nearest names, or else lists some. Allocated; frees @choices. */
static char *offer(struct choices *choices, const char *listing)
{
	struct suggestion *names = choices->names.items;
	size_t near = 0, count;
	char *line;

	array_for_each(name, &choices->names)
		near += name->distance != UINT32_MAX;
	if (near)
		array_sort(&choices->names, nearest_first);
	count = near ? min(near, (size_t)NAMES_OFFERED)
	             : min(choices->names.count, (size_t)NAMES_LISTED);
	line = count ? xasprintf("\n%s", near ? "Did you mean" : listing) : xstrdup("");
	for (size_t i = 0; i < count; i++) {
		const char *end = near ? "?" : count < choices->names.count ? " and more." : ".";
		char *start = line;

		line = xasprintf("%s%s%s%s", start,
		                 !i                       ? " "
		                 : near && i == count - 1 ? " or "
		                                          : ", ",
		                 names[i].best, i == count - 1 ? end : "");
		free(start);
	}
	array_free(&choices->names);
	return line;
}

bool compiler_refuse(struct expression_compiler *compiler, const struct node *node,
                     struct type *type, const char *problem)
{
	char *name = type_text(type);

	expression_fail(compiler->expression, node->span, "%s %s", name, problem);
	free(name);
	return false;
}

bool compiler_load(struct expression_compiler *compiler, const struct node *node,
                   struct operand *operand)
{
	operand_unwrap(compiler->subject->scope, operand);
	if (operand_load(compiler->code, operand))
		return true;
	if (operand->storage == IN_TEXT)
		return expression_fail(compiler->expression, node->span,
		                       "a buffer can only be recorded, or compared with a string");
	if (type_shown(&operand->type) != TRACE_TYPE_OPAQUE)
		return expression_fail(compiler->expression, node->span,
		                       "the compiler does not say where this is at entry");
	return compiler_refuse(compiler, node, &operand->type, "is neither a number nor a pointer");
}

bool compiler_follow(struct expression_compiler *compiler, const struct node *node,
                     struct operand *operand)
{
	struct type pointer = operand->type;

	if (type_kind(&pointer) != TYPE_POINTER)
		return compiler_refuse(compiler, node, &pointer,
		                       "is not a pointer\nCast it, as in *(int *)(arg1 + 8).");
	operand_follow(operand);
	scope_complete(compiler->subject->scope, &operand->type);
	return type_kind(&operand->type) != TYPE_VOID ||
	       compiler_refuse(compiler, node, &pointer,
	                       "does not say what it points to\nCast it, as in (struct item *)p.");
}

uint64_t compiler_stride(struct expression_compiler *compiler, const struct node *node,
                         struct type *pointer)
{
	struct type target = type_target(pointer);

	scope_complete(compiler->subject->scope, &target);
	if (type_kind(&target) == TYPE_VOID)
		return 1;
	return type_size(&target) ?: compiler_refuse(compiler, node, &target, "has no known size");
}

/* In an expression a reference is what it refers to. */
static bool see_through(struct expression_compiler *compiler, const struct node *node,
                        struct operand *operand)
{
	if (type_kind(&operand->type) != TYPE_REFERENCE)
		return true;
	if (!compiler_load(compiler, node, operand))
		return false;
	operand_follow(operand);
	return true;
}

static bool take_value(struct expression_compiler *compiler, const struct node *node,
                       struct value *value, struct operand *result)
{
	if (!value->place.count)
		return expression_fail(
			compiler->expression, node->span,
			"the compiler has optimised '%s' away, or does not say where it is",
			node->text);
	*result = operand_at(compiler->code, value->type, &value->place);
	return see_through(compiler, node, result);
}

static struct value *find_argument(const struct subject *subject, const char *name)
{
	for (size_t i = 0; subject->arguments && i < subject->arguments->count; i++)
		if (!strcmp(subject->arguments->items[i].name ?: "", name))
			return &subject->arguments->items[i];
	return NULL;
}

unsigned compiler_argument_number(const struct expression_compiler *compiler,
                                  const struct node *node)
{
	char *end;
	uint64_t number;

	if (node->kind != NODE_NAME || strncmp(node->text, "arg", 3) != 0 ||
	    find_argument(compiler->subject, node->text))
		return 0;
	number = strtoull(node->text + 3, &end, 10);
	return !*end && number <= TRACE_MAX_FIELDS ? (unsigned)number : 0;
}

/* Without types, each argument is taken for one word that is no float. */
static bool take_numbered(struct expression_compiler *compiler, const struct node *node,
                          unsigned number, struct operand *result)
{
	const struct subject *subject = compiler->subject;
	struct value word = { .type = type_builtin(TRACE_TYPE_SIGNED, sizeof(int64_t)) };
	struct placement placement = { 0 };

	if (subject->is_clone)
		return expression_fail(compiler->expression, node->span,
		                       "the compiler has rearranged this function's arguments\n"
		                       "Build with -g, and use the argument's name.");
	if (subject->arguments && number <= subject->arguments->count)
		return take_value(compiler, node, &subject->arguments->items[number - 1], result);
	if (subject->arguments && subject->viewpoint.entry.addr)
		return expression_fail(compiler->expression, node->span,
		                       "the function has no argument number %u", number);
	for (unsigned i = 0; i < number; i++)
		word.place = subject->convention->argument(&placement, &shape_of_address);
	return take_value(compiler, node, &word, result);
}

struct wanted_member {
	const char *name;
	struct member found;
};

static bool is_wanted(void *context, const struct member *member)
{
	struct wanted_member *wanted = context;

	wanted->found = *member;
	return !strcmp(member->name, wanted->name);
}

static bool find_member(struct scope *scope, struct type *class, const char *name,
                        struct member *found)
{
	struct wanted_member wanted = { .name = name };
	bool exists = class_each_declared(scope, &class->entry, is_wanted, &wanted);

	*found = wanted.found;
	return exists;
}

/* The class of the method that the expression is about; or void. */
static struct type own_class(const struct subject *subject)
{
	struct value *this = find_argument(subject, "this");
	struct type class = { 0 };

	if (this && type_kind(&this->type) == TYPE_POINTER)
		class = type_target(&this->type);
	else if (subject->viewpoint.entry.addr)
		class.entry = entry_declared_in(subject->viewpoint.entry);
	scope_complete(subject->scope, &class);
	return type_kind(&class) == TYPE_CLASS ? class : (struct type)
	{
		0
	};
}

static bool no_such_name(struct expression_compiler *compiler, const struct node *node)
{
	struct subject *subject = compiler->subject;
	struct choices choices = { .typed = node->text };
	struct type type;
	char *hint;

	/* The parser knows no types, and takes `(name)*p` for a product. */
	if (scope_type(subject->scope, &subject->viewpoint, node->text, false, &type) ==
	    LOOKUP_FOUND)
		return expression_fail(
			compiler->expression, node->span,
			"'%s' is a type\nPut what it casts in parentheses, as in (%s)(*p).",
			node->text, node->text);
	for (size_t i = 0; subject->arguments && i < subject->arguments->count; i++)
		if (subject->arguments->items[i].name)
			add_choice(&choices, subject->arguments->items[i].name);
	hint = offer(&choices, "Its arguments are");
	expression_fail(
		compiler->expression, node->span, "there is no argument or global '%s'%s",
		node->text,
		!strcmp(node->text, "arg0") ? "\nThe first argument is arg1."
		: subject->arguments
			? hint
			: "\nWithout -g, the arguments are arg1, arg2 and so on. A distribution's program needs its debug package.");
	free(hint);
	return false;
}

static bool take_global(struct expression_compiler *compiler, const struct node *node,
                        struct operand *result)
{
	static const char *const problems[] = {
		[LOOKUP_AMBIGUOUS] = "is in several source files, and not in the function's own",
		[LOOKUP_NO_PLACE] = "has been optimised away, or lies in another module",
		[LOOKUP_THREAD_LOCAL] = "is thread-local, and cannot be recorded",
		[LOOKUP_LOCAL] = "is a local variable, which has no value at entry",
	};
	struct subject *subject = compiler->subject;
	struct value value = { 0 };
	enum lookup outcome =
		scope_variable(subject->scope, &subject->viewpoint, node->text, &value);

	if (outcome == LOOKUP_NONE)
		return no_such_name(compiler, node);
	if (outcome == LOOKUP_FOUND && subject->is_import && value.place.loads)
		outcome = LOOKUP_NO_PLACE;
	if (outcome != LOOKUP_FOUND)
		return expression_fail(compiler->expression, node->span, "'%s' %s", node->text,
		                       problems[outcome]);
	return take_value(compiler, node, &value, result);
}

static bool take_static(struct expression_compiler *compiler, const struct node *node,
                        struct member *member, struct operand *result)
{
	struct node global = *node;
	bool taken;

	global.text = xstrdup(scope_full_name(compiler->subject->scope, &member->entry));
	taken = take_global(compiler, &global, result);
	free(global.text);
	return taken;
}

bool compile_name(struct expression_compiler *compiler, const struct node *node,
                  struct operand *result)
{
	struct value *argument = find_argument(compiler->subject, node->text);
	unsigned number = compiler_argument_number(compiler, node);
	struct node this = { .kind = NODE_NAME, .span = node->span, .text = "this" },
		    member = *node;
	struct member found;
	struct type class;

	if (argument)
		return take_value(compiler, node, argument, result);
	if (number)
		return take_numbered(compiler, node, number, result);
	class = own_class(compiler->subject);
	if (!class.entry.addr || !find_member(compiler->subject->scope, &class, node->text, &found))
		return take_global(compiler, node, result);
	if (!entry_is_part(&found.entry))
		return take_static(compiler, node, &found, result);
	member.operands[0] = &this;
	return compile_member(compiler, &member, result);
}

static bool is_unknown_base(void *context, const struct member *member)
{
	struct type *base = context;

	*base = member->type;
	return !*member->name && dwarf_hasattr(&base->entry, DW_AT_declaration);
}

static bool no_such_member(struct expression_compiler *compiler, const struct node *node,
                           struct type *class)
{
	struct choices choices = { .typed = node->text };
	struct scope *scope = compiler->subject->scope;
	char *hint, *problem;
	struct type base;

	if (dwarf_hasattr(&class->entry, DW_AT_declaration))
		return compiler_refuse(
			compiler, node, class,
			"is declared, but the debugging information lacks its members");
	class_each_declared(scope, &class->entry, add_member_choice, &choices);
	hint = offer(&choices, "Its members are");
	if (class_each_declared(scope, &class->entry, is_unknown_base, &base))
		problem = xasprintf(
			"has no member '%s'%s\nThe debugging information lacks the members of its base %s.",
			node->text, hint, entry_name(&base.entry));
	else
		problem = xasprintf("has no member '%s'%s", node->text, hint);
	compiler_refuse(compiler, node, class, problem);
	free(problem);
	free(hint);
	return false;
}

/* As in gdb, . and -> both do for a struct and for a pointer to one. */
static bool reach_class(struct expression_compiler *compiler, const struct node *node,
                        struct operand *result)
{
	struct operand inner = *result;

	/* The methods of a std::array are its own, and not its first element's. */
	if (operand_unwrap(compiler->subject->scope, &inner) &&
	    type_kind(&inner.type) != TYPE_ARRAY)
		*result = inner;
	if (type_kind(&result->type) != TYPE_CLASS &&
	    (!compiler_load(compiler, node->operands[0], result) ||
	     !compiler_follow(compiler, node, result)))
		return false;
	scope_complete(compiler->subject->scope, &result->type);
	return type_kind(&result->type) == TYPE_CLASS ||
	       compiler_refuse(compiler, node, &result->type, "has no members");
}

bool compile_member(struct expression_compiler *compiler, const struct node *node,
                    struct operand *result)
{
	struct member found;

	if (!compile_node(compiler, node->operands[0], result) ||
	    !reach_class(compiler, node, result))
		return false;
	if (!find_member(compiler->subject->scope, &result->type, node->text, &found))
		return no_such_member(compiler, node, &result->type);
	if (!entry_is_part(&found.entry)) {
		if (result->storage == IN_MEMORY)
			code_add(compiler->code, STEP_DROP, 0, 0);
		return take_static(compiler, node, &found, result);
	}
	if (found.unplaced)
		return compiler_refuse(compiler, node, &result->type,
		                       "has this from a virtual base, which cannot be reached");
	*result = operand_part(result, found.type, found.at);
	return see_through(compiler, node, result);
}

/* Nothing is called: the answer is read from the members. */
bool compile_method(struct expression_compiler *compiler, const struct node *node,
                    struct operand *result)
{
	struct scope *scope = compiler->subject->scope;
	bool is_size = !strcmp(node->text, "size") || !strcmp(node->text, "length");
	bool is_start = !strcmp(node->text, "data") || !strcmp(node->text, "c_str");
	bool is_get = !strcmp(node->text, "get");

	if (!compile_node(compiler, node->operands[0], result))
		return false;
	/* Of a smart pointer, get() is its own method after a dot, and its target's after an arrow.
	 */
	if ((!is_get || node->arrow) && !reach_class(compiler, node, result))
		return false;
	if (is_get && operand_unwrap(scope, result))
		return true;
	if (is_size ? operand_to_size(scope, compiler->code, result)
	            : is_start && operand_to_elements(scope, compiler->code, result))
		return true;
	return expression_fail(
		compiler->expression, node->span,
		"a function cannot be called here\n"
		"Only these are known: size(), length(), data() and c_str() of a string, a vector or an array, and get() of a smart pointer.");
}

/* Opposite a value of an enum, its enumerators need no scope. */
bool compile_enumerator(struct expression_compiler *compiler, const struct node *node,
                        struct operand opposite, struct operand *result)
{
	struct value value = { .type = type_builtin(TRACE_TYPE_SIGNED, sizeof(int64_t)) };
	struct type *type = &opposite.type;

	operand_unwrap(compiler->subject->scope, &opposite);
	if (node->kind != NODE_NAME || type_shown(type) != TRACE_TYPE_ENUM || !type->entry.addr ||
	    find_argument(compiler->subject, node->text))
		return false;
	for_each_child(child, &type->entry)
		if (dwarf_tag(&child) == DW_TAG_enumerator &&
		    !strcmp(entry_name(&child), node->text))
			return global_from_entry(compiler->subject->scope->binary, &child,
			                         &value.place) == LOOKUP_FOUND &&
			       take_value(compiler, node, &value, result);
	return false;
}

static bool index_in_place(struct expression_compiler *compiler, const struct node *index,
                           struct operand *array)
{
	struct type element = type_target(&array->type);
	uint64_t size = type_size(&element);

	if (index->kind != NODE_INTEGER || !size ||
	    index->integer >= type_size(&array->type) / size)
		return expression_fail(compiler->expression, index->span,
		                       "this array is in registers, so its index must be a number "
		                       "within its bounds");
	*array = operand_part(array, element,
	                      (struct member_position){ .offset = index->integer * size });
	return true;
}

bool compile_index(struct expression_compiler *compiler, const struct node *node,
                   struct operand *result)
{
	struct operand index;
	struct type pointer;
	uint64_t stride;

	if (!compile_node(compiler, node->operands[0], result))
		return false;
	operand_to_elements(compiler->subject->scope, compiler->code, result);
	if (type_kind(&result->type) == TYPE_ARRAY && result->storage == IN_PLACE)
		return index_in_place(compiler, node->operands[1], result);
	if (!compiler_load(compiler, node->operands[0], result))
		return false;
	pointer = result->type;
	if (!compiler_follow(compiler, node, result) ||
	    !(stride = compiler_stride(compiler, node, &pointer)) ||
	    !compile_integer(compiler, node->operands[1], &index))
		return false;
	code_constant(compiler->code, stride);
	code_add(compiler->code, STEP_MULTIPLY, 0, 0);
	code_add(compiler->code, STEP_ADD, 0, 0);
	return true;
}

static bool cast_type(struct expression_compiler *compiler, const struct node *node,
                      struct type *type)
{
	struct subject *subject = compiler->subject;
	enum lookup outcome = LOOKUP_FOUND;

	*type = node->type;
	if (node->text)
		outcome = scope_type(subject->scope, &subject->viewpoint, node->text, node->tagged,
		                     type);
	if (outcome != LOOKUP_FOUND)
		return expression_fail(compiler->expression, node->span,
		                       outcome == LOOKUP_NONE
		                               ? "the debugging information has no type '%s'\n"
		                                 "Those built in are C's, and " TYPE_WORDS "."
		                               : "several source files have their own type '%s'",
		                       node->text);
	type->pointers = (uint8_t)(type->pointers + node->integer);
	return type_kind(type) == TYPE_POINTER || type_kind(type) == TYPE_SCALAR ||
	       compiler_refuse(
		       compiler, node, type,
		       "is neither a number nor a pointer\nCast an address, and follow it.");
}

struct wanted_base {
	struct scope *scope;
	const char *name;
	struct member found;
};

static bool is_wanted_base(void *context, const struct member *member)
{
	struct wanted_base *wanted = context;

	wanted->found = *member;
	return !*member->name && type_kind(&wanted->found.type) == TYPE_CLASS &&
	       !strcmp(scope_full_name(wanted->scope, &wanted->found.type.entry), wanted->name);
}

/* Both types are pointers. Each unit has its own entry for a class, so the names decide. */
static bool find_base(struct scope *scope, struct type *to_derived, struct type *to_base,
                      struct member *found)
{
	struct type derived = type_target(to_derived), base = type_target(to_base);
	struct wanted_base wanted = { .scope = scope };

	if (type_kind(&derived) != TYPE_CLASS || type_kind(&base) != TYPE_CLASS)
		return false;
	scope_complete(scope, &derived);
	wanted.name = scope_full_name(scope, &base.entry);
	if (!class_each_declared(scope, &derived.entry, is_wanted_base, &wanted))
		return false;
	*found = wanted.found;
	return true;
}

/* A cast between a class and its base moves the pointer, unless that is null. */
static bool move_pointer(struct expression_compiler *compiler, const struct node *node,
                         struct type *from, struct type *to)
{
	struct scope *scope = compiler->subject->scope;
	struct bytecode *code = compiler->code;
	struct member base;
	bool upwards = find_base(scope, from, to, &base);

	if (!upwards && !find_base(scope, to, from, &base))
		return true;
	if (base.unplaced)
		return compiler_refuse(compiler, node, &base.type,
		                       "is a virtual base, so this cast cannot be made");
	code_add(code, STEP_COPY, 0, 0);
	code_constant(code, base.at.offset);
	code_add(code, upwards ? STEP_ADD : STEP_SUBTRACT, 0, 0);
	code_constant(code, 0);
	code_add(code, STEP_CHOOSE, 0, 0);
	return true;
}

bool compile_cast(struct expression_compiler *compiler, const struct node *node,
                  struct operand *result)
{
	struct type type;
	bool was_float, is_float;

	if (!cast_type(compiler, node, &type) || !compile_word(compiler, node->operands[0], result))
		return false;
	was_float = type_shown(&result->type) == TRACE_TYPE_FLOAT;
	is_float = type_shown(&type) == TRACE_TYPE_FLOAT;
	if (was_float != is_float || (is_float && type_size(&type) != type_size(&result->type)))
		return expression_fail(
			compiler->expression, node->span,
			"floating-point numbers cannot be converted\n"
			"Without -g, type the arguments, as in -A 'f=n:int,x:double'.");
	if (type_kind(&type) == TYPE_POINTER && type_kind(&result->type) == TYPE_POINTER &&
	    !move_pointer(compiler, node, &result->type, &type))
		return false;
	if (type_shown(&type) == TRACE_TYPE_BOOL) {
		code_constant(compiler->code, 0);
		code_add(compiler->code, STEP_RELATE, 0, RELATION_LESS | RELATION_GREATER);
	}
	code_narrow(compiler->code, &type);
	/* A pointer that the user has cast is shown as its type says. */
	result->type =
		type_kind(&type) == TYPE_POINTER ? type_pointer_to(type_target(&type)) : type;
	return true;
}

/* Takes gdb's `*buffer@length` as well as `buffer@length`. */
bool compile_buffer(struct expression_compiler *compiler, const struct node *node,
                    struct operand *result)
{
	const struct node *start = node->operands[0];
	struct operand length;
	uint64_t stride = 1;

	if (!compile_node(compiler, start, result))
		return false;
	if (result->storage == IN_MEMORY && type_size(&result->type) == 1 &&
	    type_kind(&result->type) == TYPE_SCALAR)
		operand_take_address(compiler->code, result);
	if (!compiler_load(compiler, start, result))
		return false;
	if (type_kind(&result->type) == TYPE_POINTER)
		stride = compiler_stride(compiler, node, &result->type);
	else if (type_size(&result->type) != POINTER_SIZE)
		return compiler_refuse(compiler, start, &result->type, "is not a pointer");
	if (!stride || !compile_integer(compiler, node->operands[1], &length))
		return false;
	code_constant(compiler->code, stride);
	code_add(compiler->code, STEP_MULTIPLY, 0, 0);
	*result = (struct operand){ .storage = IN_TEXT };
	return true;
}
