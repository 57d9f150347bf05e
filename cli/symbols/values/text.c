/* clang often leaves out the members of std::string, so its layouts are spelled out here. */
#include "cli/symbols/values/text.h"

#include <string.h>

enum layout {
	LAYOUT_NONE,
	LAYOUT_VIEW,      /* of either library, or Rust's: DWARF has its members */
	LAYOUT_LIBSTDCXX, /* the address, then the length */
	LAYOUT_SHARED,    /* libstdc++'s old one: the length lies three words before the text */
	/*
	 * libc++'s. If bit 0 is set: a capacity, the length and the address. If not: twice the
	 * length in one byte, and the text.
	 */
	LAYOUT_LIBCXX,
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool note_view_member(void *context, const struct member *member)
{
	struct view *view = context;

	if (!strcmp(member->name, "_M_str") || !strcmp(member->name, "data_ptr") ||
	    starts_with(member->name, "__data"))
		view->address = *member;
	if (!strcmp(member->name, "_M_len") || !strcmp(member->name, "length") ||
	    starts_with(member->name, "__size"))
		view->length = *member;
	return view->address.name && view->length.name;
}

/* What a Rust reference refers to, as in "str" or "[u8]"; else "". */
static const char *referent(struct type *type)
{
	const char *name = type_kind(type) == TYPE_CLASS ? entry_name(&type->entry) : "";

	if (*name != '&')
		return "";
	return starts_with(name, "&mut ") ? name + strlen("&mut ") : name + 1;
}

bool type_is_slice(struct type *type, struct view *view)
{
	*view = (struct view){ 0 };
	return *referent(type) == '[' && class_each_member(&type->entry, note_view_member, view);
}

static enum layout layout_of(struct scope *scope, struct type *type, struct view *view)
{
	const char *name = type_kind(type) == TYPE_CLASS ? entry_name(&type->entry) : "";

	*view = (struct view){ 0 };
	if (starts_with(name, "basic_string_view<char,") || !strcmp(referent(type), "str") ||
	    !strcmp(referent(type), "[u8]"))
		return class_each_member(&type->entry, note_view_member, view) ? LAYOUT_VIEW
		                                                               : LAYOUT_NONE;
	if (!starts_with(name, "basic_string<char,") || !strstr(name, "::allocator<char>"))
		return LAYOUT_NONE;
	name = scope_full_name(scope, &type->entry);
	if (starts_with(name, "std::__cxx11::basic_string<"))
		return LAYOUT_LIBSTDCXX;
	if (starts_with(name, "std::__1::basic_string<"))
		return LAYOUT_LIBCXX;
	return starts_with(name, "std::basic_string<") ? LAYOUT_SHARED : LAYOUT_NONE;
}

static bool is_char_array(struct type *type)
{
	struct type element;

	if (type_kind(type) != TYPE_ARRAY || entry_flag(&type->entry, DW_AT_GNU_vector))
		return false;
	element = type_target(type);
	return type_shown(&element) == TRACE_TYPE_CHAR;
}

bool type_is_text(struct scope *scope, struct type *type)
{
	struct view view;

	return type_shown(type) == TRACE_TYPE_STRING || is_char_array(type) ||
	       layout_of(scope, type, &view);
}

static bool load_member(struct bytecode *code, const struct operand *whole,
                        const struct member *member, int depth)
{
	struct operand part = operand_part(whole, member->type, member->at);

	if (whole->storage == IN_MEMORY)
		code_add(code, STEP_COPY, 0, depth);
	return operand_load(code, &part);
}

/* The object's address lies at this @depth. */
static void load_at(struct bytecode *code, int depth, unsigned size, int offset)
{
	code_add(code, STEP_COPY, 0, depth);
	code_add(code, STEP_LOAD, size, offset);
}

static void load_libcxx(struct bytecode *code)
{
	load_at(code, 0, 1, 0);
	code_add(code, STEP_UNSIGNED, 1, 0);
	load_at(code, 1, POINTER_SIZE, 2 * POINTER_SIZE);
	code_add(code, STEP_COPY, 0, 2);
	code_constant(code, 1);
	code_add(code, STEP_ADD, 0, 0);
	code_add(code, STEP_CHOOSE, 0, 0);

	load_at(code, 1, 1, 0);
	code_add(code, STEP_UNSIGNED, 1, 0);
	load_at(code, 2, POINTER_SIZE, POINTER_SIZE);
	load_at(code, 3, 1, 0);
	code_add(code, STEP_UNSIGNED, 7, 1);
	code_add(code, STEP_CHOOSE, 0, 0);
}

static bool load_string(struct bytecode *code, struct operand *operand, enum layout layout)
{
	if (operand->storage != IN_MEMORY)
		return false;
	operand_take_address(code, operand);
	if (layout == LAYOUT_LIBCXX) {
		load_libcxx(code);
	} else {
		load_at(code, 0, POINTER_SIZE, 0);
		if (layout == LAYOUT_SHARED)
			load_at(code, 0, POINTER_SIZE, -3 * POINTER_SIZE);
		else
			load_at(code, 1, POINTER_SIZE, POINTER_SIZE);
	}
	return true;
}

static bool load_c_string(struct bytecode *code, struct operand *operand)
{
	uint64_t size = type_kind(&operand->type) == TYPE_ARRAY ? type_size(&operand->type) : 0;

	if (!operand_load(code, operand))
		return false;
	/* An array of one may be the start of a longer text. */
	code_constant(code, size > 1 ? size : UINT64_MAX);
	*operand = (struct operand){ .storage = IN_TEXT, .terminated = true };
	return true;
}

bool operand_to_text(struct scope *scope, struct bytecode *code, struct operand *operand)
{
	enum type_kind kind = type_kind(&operand->type);
	bool in_memory = operand->storage == IN_MEMORY;
	struct view view;
	enum layout layout = layout_of(scope, &operand->type, &view);

	if (operand->storage == IN_TEXT)
		return true;
	if (kind == TYPE_POINTER || kind == TYPE_ARRAY)
		return load_c_string(code, operand);
	if (layout == LAYOUT_VIEW ? !load_member(code, operand, &view.address, 0) ||
	                                    !load_member(code, operand, &view.length, 1)
	                          : !layout || !load_string(code, operand, layout))
		return false;
	if (in_memory)
		code_add(code, STEP_DROP, 0, 2);
	*operand = (struct operand){ .storage = IN_TEXT };
	return true;
}
