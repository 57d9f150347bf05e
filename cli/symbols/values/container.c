#include "cli/symbols/values/container.h"

#include <string.h>

#include "cli/symbols/values/text.h"

#define MAX_LAYERS 6

/* A class template, and the names that the libraries have for one member deep inside it. */
struct inner {
	const char *class;
	const char *names[3];
};

static const struct inner wrappers[] = {
	{ "unique_ptr<", { "_M_head_impl", "__ptr_", "__value_" } },
	{ "shared_ptr<", { "_M_ptr", "__ptr_" } },
	{ "atomic<", { "_M_i", "_M_p", "__a_value" } },
};
static const struct inner array_elements = { "array<", { "_M_elems", "__elems_" } };
static const struct inner vector_start = { "vector<", { "_M_start", "__begin_" } };
static const struct inner vector_end = { "vector<", { "_M_finish", "__end_" } };

struct descent {
	const struct inner *sought;
	struct member found;
	uint64_t offset;
	unsigned layers, visits;
};

/* A deleter goes by the same name as the pointer, and may be the address of a function. */
static bool is_sought(const struct inner *sought, struct member member)
{
	struct type target =
		type_kind(&member.type) == TYPE_POINTER ? type_target(&member.type) : member.type;

	for (size_t i = 0; i < ARRAY_SIZE(sought->names) && sought->names[i]; i++)
		if (!strcmp(member.name, sought->names[i]))
			return type_kind(&target) != TYPE_OTHER;
	return false;
}

static bool descend(void *context, const struct member *member)
{
	struct descent *descent = context, deeper = *descent;
	struct type type = member->type;
	bool found;

	if (type_kind(&type) != TYPE_CLASS) {
		descent->found = *member;
		descent->found.at.offset += descent->offset;
		return is_sought(descent->sought, *member);
	}
	deeper.offset += member->at.offset;
	found = ++deeper.layers < MAX_LAYERS && ++deeper.visits < ENTRY_MAX_DEPTH &&
	        class_each_member(&type.entry, descend, &deeper);
	descent->found = deeper.found;
	descent->visits = deeper.visits;
	return found;
}

static bool find_inner(struct scope *scope, const struct inner *sought, struct operand *operand)
{
	struct descent descent = { .sought = sought };
	struct type type = operand->type;
	const char *name = type_kind(&type) == TYPE_CLASS ? entry_name(&type.entry) : "";

	if (strncmp(name, sought->class, strlen(sought->class)) != 0 ||
	    !strncmp(name, "vector<bool,", strlen("vector<bool,")) ||
	    strncmp(scope_full_name(scope, &type.entry), "std::", strlen("std::")) != 0)
		return false;
	scope_complete(scope, &type);
	if (!class_each_member(&type.entry, descend, &descent))
		return false;
	*operand = operand_part(operand, descent.found.type, descent.found.at);
	return true;
}

bool operand_unwrap(struct scope *scope, struct operand *operand)
{
	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		if (find_inner(scope, &wrappers[i], operand))
			return true;
	return find_inner(scope, &array_elements, operand);
}

/* Leaves the word that lies @kept deep of a string's address and length. */
static bool take_from_string(struct scope *scope, struct bytecode *code, struct operand *operand,
                             int kept, struct type type)
{
	if (type_kind(&operand->type) != TYPE_CLASS || !operand_to_text(scope, code, operand))
		return false;
	code_add(code, STEP_DROP, 0, !kept);
	*operand = (struct operand){ .type = type, .storage = IN_WORD };
	return true;
}

bool operand_to_elements(struct scope *scope, struct bytecode *code, struct operand *operand)
{
	return operand_unwrap(scope, operand) || find_inner(scope, &vector_start, operand) ||
	       take_from_string(scope, code, operand, 1,
	                        type_builtin(TRACE_TYPE_STRING, POINTER_SIZE));
}

/* Of a std::array; else 0. */
static uint64_t count_elements(struct scope *scope, struct operand operand)
{
	struct type element;

	if (!find_inner(scope, &array_elements, &operand))
		return 0;
	element = type_target(&operand.type);
	return type_size(&element) ? type_size(&operand.type) / type_size(&element) : 0;
}

bool operand_to_size(struct scope *scope, struct bytecode *code, struct operand *operand)
{
	struct type size = type_builtin(TRACE_TYPE_UNSIGNED, sizeof(uint64_t)), element;
	struct operand start = *operand, end = *operand;
	uint64_t count = count_elements(scope, *operand);

	if (count) {
		if (operand->storage == IN_MEMORY)
			code_add(code, STEP_DROP, 0, 0);
		code_constant(code, count);
		*operand = (struct operand){ .type = size, .storage = IN_WORD };
		return true;
	}
	if (operand->storage != IN_MEMORY || !find_inner(scope, &vector_start, &start) ||
	    !find_inner(scope, &vector_end, &end) || type_kind(&start.type) != TYPE_POINTER)
		return take_from_string(scope, code, operand, 0, size);
	element = type_target(&start.type);
	scope_complete(scope, &element);
	if (!type_size(&element))
		return false;
	code_add(code, STEP_COPY, 0, 0);
	code_add(code, STEP_LOAD, POINTER_SIZE, (int64_t)end.at.offset);
	code_add(code, STEP_COPY, 0, 1);
	code_add(code, STEP_LOAD, POINTER_SIZE, (int64_t)start.at.offset);
	code_add(code, STEP_SUBTRACT, 0, 0);
	code_constant(code, type_size(&element));
	code_add(code, STEP_DIVIDE, 1, 0);
	code_add(code, STEP_DROP, 0, 1);
	*operand = (struct operand){ .type = size, .storage = IN_WORD };
	return true;
}
