/* From an expression's tree to steps: literals and operators, by C's rules. */
#include <string.h>

#include "cli/symbols/values/compiler.h"
#include "cli/symbols/values/fields.h"
#include "cli/symbols/values/text.h"

/* Two operands, and where the steps of each end. */
struct pair {
	const struct node *nodes[2];
	struct operand operands[2];
	size_t ends[2];
};

static struct operand word_of(enum trace_type shown, unsigned size)
{
	return (struct operand){ .type = type_builtin(shown, size), .storage = IN_WORD };
}

static bool is_float(struct operand *operand)
{
	return type_shown(&operand->type) == TRACE_TYPE_FLOAT;
}

static bool is_pointer(struct operand *operand)
{
	return type_kind(&operand->type) == TYPE_POINTER;
}

static char sign_of(const struct expression_compiler *compiler, const struct node *node)
{
	return compiler->expression->text[node->span.start];
}

bool compile_word(struct expression_compiler *compiler, const struct node *node,
                  struct operand *result)
{
	return compile_node(compiler, node, result) && compiler_load(compiler, node, result);
}

bool compile_integer(struct expression_compiler *compiler, const struct node *node,
                     struct operand *result)
{
	return compile_word(compiler, node, result) &&
	       ((!is_float(result) && !is_pointer(result)) ||
	        compiler_refuse(compiler, node, &result->type, "is not an integer"));
}

/* Leaves a word that is 0 if the value is. */
static bool compile_truth(struct expression_compiler *compiler, const struct node *node)
{
	struct operand operand;

	if (!compile_word(compiler, node, &operand))
		return false;
	if (is_float(&operand))
		code_add(compiler->code, STEP_ORDER, (unsigned)type_size(&operand.type), 0);
	return true;
}

static void push_float(struct bytecode *code, double real, uint64_t size)
{
	float narrow = (float)real;
	uint64_t bits = 0;

	memcpy(&bits, size == sizeof(narrow) ? (void *)&narrow : &real, size);
	code_constant(code, bits);
}

/* C does no arithmetic in less than an int. */
static struct type promoted(struct type *type)
{
	unsigned size = (unsigned)type_size(type);

	if (size < sizeof(int))
		return type_builtin(TRACE_TYPE_SIGNED, sizeof(int));
	return type_builtin(type_is_signed(type) ? TRACE_TYPE_SIGNED : TRACE_TYPE_UNSIGNED, size);
}

static struct type common_type(struct pair *pair)
{
	struct type a = promoted(&pair->operands[0].type), b = promoted(&pair->operands[1].type);

	if (a.size != b.size)
		return a.size > b.size ? a : b;
	return type_is_signed(&a) ? b : a;
}

/* Puts the steps from @from on where the first operand's end, so that they work on that. */
static void apply_to(struct bytecode *code, struct pair *pair, int side, size_t from)
{
	size_t added = code->steps.count - from;

	if (side)
		return;
	code_move(code, from, pair->ends[0]);
	pair->ends[0] += added;
}

static bool compile_pair(struct expression_compiler *compiler, struct node *const *nodes,
                         struct pair *pair)
{
	for (int side = 0; side < 2; side++) {
		pair->nodes[side] = nodes[side];
		if (!(side && compile_enumerator(compiler, nodes[1], pair->operands[0],
		                                 &pair->operands[1])) &&
		    !compile_node(compiler, nodes[side], &pair->operands[side]))
			return false;
		pair->ends[side] = compiler->code->steps.count;
	}
	return true;
}

static bool load_pair(struct expression_compiler *compiler, struct pair *pair)
{
	for (int side = 0; side < 2; side++) {
		size_t from = compiler->code->steps.count;

		if (!compiler_load(compiler, pair->nodes[side], &pair->operands[side]))
			return false;
		apply_to(compiler->code, pair, side, from);
	}
	return true;
}

static struct type balance(struct bytecode *code, struct pair *pair)
{
	struct type type = common_type(pair);

	for (int side = 0; side < 2 && !type_is_signed(&type); side++) {
		size_t from = code->steps.count;

		code_narrow(code, &type);
		apply_to(code, pair, side, from);
	}
	return type;
}

static bool is_text(struct expression_compiler *compiler, struct operand *operand)
{
	return operand->storage == IN_TEXT ||
	       type_is_text(compiler->subject->scope, &operand->type);
}

/* Whether @type is a pointer or an array whose target cannot be the bytes of a C string. */
static bool leads_to_no_text(struct type *type)
{
	struct type target;

	if (type_kind(type) != TYPE_POINTER && type_kind(type) != TYPE_ARRAY)
		return false;
	target = type_target(type);
	return type_kind(&target) != TYPE_VOID &&
	       (type_kind(&target) != TYPE_SCALAR || type_size(&target) != 1);
}

/* A literal may hold null bytes. Opposite a text, a word without a type is a C string. */
static bool make_text(struct expression_compiler *compiler, const struct node *node,
                      struct operand *operand)
{
	struct bytecode *code = compiler->code;

	if (node->kind == NODE_STRING || (node->kind == NODE_INTEGER && node->text)) {
		code_add(code, STEP_DROP, 0, 0);
		code_literal(code, node->text, node->length);
		code_constant(code, node->length);
		*operand = (struct operand){ .storage = IN_TEXT };
		return true;
	}
	if (compiler_argument_number(compiler, node) && !operand->type.entry.addr &&
	    type_size(&operand->type) == POINTER_SIZE && !is_float(operand))
		operand->type = type_builtin(TRACE_TYPE_STRING, POINTER_SIZE);
	if (leads_to_no_text(&operand->type))
		return compiler_refuse(
			compiler, node, &operand->type,
			"cannot be compared with a string\nFollow it to its text, or cast it to str.");
	return operand_to_text(compiler->subject->scope, code, operand) ||
	       compiler_refuse(compiler, node, &operand->type, "cannot be compared with a string");
}

static bool compares_texts(struct expression_compiler *compiler, struct pair *pair)
{
	for (int side = 0; side < 2; side++) {
		const struct node *other = pair->nodes[!side];

		if (pair->nodes[side]->kind == NODE_STRING ||
		    (is_text(compiler, &pair->operands[side]) &&
		     (is_text(compiler, &pair->operands[!side]) ||
		      (other->kind == NODE_INTEGER && other->text))))
			return true;
	}
	return false;
}

/* These leave two signed words that stand to one another as the operands do. */

static bool order_texts(struct expression_compiler *compiler, struct pair *pair)
{
	struct bytecode *code = compiler->code;

	for (int side = 0; side < 2; side++) {
		size_t from = code->steps.count;

		if (!make_text(compiler, pair->nodes[side], &pair->operands[side]))
			return false;
		apply_to(code, pair, side, from);
	}
	code_add(code, STEP_COMPARE,
	         (unsigned)(pair->operands[0].terminated << 1 | pair->operands[1].terminated), 0);
	code_constant(code, 0);
	return true;
}

static bool literal_number(const struct expression_compiler *compiler, const struct node *node,
                           double *real)
{
	bool negative = node->kind == NODE_UNARY && sign_of(compiler, node) == '-';

	node = negative ? node->operands[0] : node;
	*real = (node->kind == NODE_REAL ? node->real : (double)node->integer) *
	        (negative ? -1 : 1);
	return node->kind == NODE_REAL || node->kind == NODE_INTEGER;
}

/* A literal is rounded to the other operand's type, so that `weight == 0.1` can hold for a float.
 */
static bool order_floats(struct expression_compiler *compiler, const struct node *node,
                         struct pair *pair)
{
	struct bytecode *code = compiler->code;
	double real;
	struct operand *model = &pair->operands[literal_number(compiler, pair->nodes[0], &real)];
	uint64_t size = type_size(&model->type);

	if (!is_float(model))
		return compiler_refuse(
			compiler, node, &model->type,
			"cannot be compared with a floating-point number\nWrite a whole number out, as in 1000000.");
	for (int side = 0; side < 2; side++) {
		struct operand *operand = &pair->operands[side];
		size_t from = code->steps.count;

		if (is_float(model) && literal_number(compiler, pair->nodes[side], &real)) {
			code_add(code, STEP_DROP, 0, 0);
			push_float(code, real, size);
		} else if (!is_float(operand) || type_size(&operand->type) != size) {
			return expression_fail(
				compiler->expression, node->span,
				"a floating-point number can only be compared with a "
				"literal, or with another of its type");
		}
		code_add(code, STEP_ORDER, (unsigned)size, 0);
		apply_to(code, pair, side, from);
	}
	return true;
}

static bool compile_relation(struct expression_compiler *compiler, const struct node *node,
                             struct pair *pair)
{
	struct type type = type_builtin(TRACE_TYPE_SIGNED, sizeof(int64_t));
	bool texts = compares_texts(compiler, pair);

	if (!(texts ? order_texts : load_pair)(compiler, pair))
		return false;
	if (!texts && !is_float(&pair->operands[0]) && !is_float(&pair->operands[1]))
		type = balance(compiler->code, pair);
	else if (!texts && !order_floats(compiler, node, pair))
		return false;
	code_add(compiler->code, STEP_RELATE, type_is_signed(&type), node->binary->relations);
	return true;
}

/* An offset from `argN` counts in bytes, whether or not its type is known. */
static bool compile_offset(struct expression_compiler *compiler, const struct node *node,
                           struct pair *pair, struct operand *result)
{
	int side = !is_pointer(&pair->operands[0]);
	bool difference = !side && is_pointer(&pair->operands[1]);
	struct bytecode *code = compiler->code;
	size_t from = code->steps.count;
	uint64_t stride;

	*result = pair->operands[side];
	if (node->binary->op != (difference ? STEP_SUBTRACT : STEP_ADD) &&
	    (side || node->binary->op != STEP_SUBTRACT))
		return compiler_refuse(compiler, node, &result->type,
		                       "has no such operator\nCast it to ulong.");
	if (compiler_argument_number(compiler, pair->nodes[side]))
		*result = word_of(TRACE_TYPE_POINTER, POINTER_SIZE);
	if (!(stride = compiler_stride(compiler, node, &result->type)))
		return false;
	if (difference)
		code_add(code, STEP_SUBTRACT, 0, 0);
	code_constant(code, stride);
	code_add(code, difference ? STEP_DIVIDE : STEP_MULTIPLY, 1, 0);
	if (difference) {
		*result = word_of(TRACE_TYPE_SIGNED, sizeof(int64_t));
		return true;
	}
	apply_to(code, pair, !side, from);
	code_add(code, node->binary->op, 0, 0);
	return true;
}

static bool compile_arithmetic(struct expression_compiler *compiler, const struct node *node,
                               struct pair *pair, struct operand *result)
{
	enum step_op op = node->binary->op;

	if (!load_pair(compiler, pair))
		return false;
	if (is_float(&pair->operands[0]) || is_float(&pair->operands[1]))
		return expression_fail(compiler->expression, node->span,
		                       "floating-point numbers can only be recorded and compared");
	if (is_pointer(&pair->operands[0]) || is_pointer(&pair->operands[1]))
		return compile_offset(compiler, node, pair, result);
	*result = (struct operand){ .storage = IN_WORD };
	result->type = op == STEP_LEFT || op == STEP_RIGHT ? promoted(&pair->operands[0].type)
	                                                   : balance(compiler->code, pair);
	code_add(compiler->code, op, type_is_signed(&result->type), 0);
	code_narrow(compiler->code, &result->type);
	return true;
}

static bool compile_binary(struct expression_compiler *compiler, const struct node *node,
                           struct operand *result)
{
	enum step_op op = node->binary->op;
	struct pair pair;

	*result = word_of(TRACE_TYPE_BOOL, 1);
	if (op == STEP_BOTH || op == STEP_EITHER) {
		if (!compile_truth(compiler, node->operands[0]) ||
		    !compile_truth(compiler, node->operands[1]))
			return false;
		code_add(compiler->code, op, 0, 0);
		return true;
	}
	if (!compile_pair(compiler, node->operands, &pair))
		return false;
	return op == STEP_RELATE ? compile_relation(compiler, node, &pair)
	                         : compile_arithmetic(compiler, node, &pair, result);
}

static bool compile_choice(struct expression_compiler *compiler, const struct node *node,
                           struct operand *result)
{
	struct pair pair;
	struct operand *yes = &pair.operands[0], *no = &pair.operands[1];

	if (!compile_truth(compiler, node->operands[0]) ||
	    !compile_pair(compiler, node->operands + 1, &pair) || !load_pair(compiler, &pair))
		return false;
	if (is_float(yes) != is_float(no) ||
	    (is_float(yes) && type_size(&yes->type) != type_size(&no->type)))
		return expression_fail(compiler->expression, node->span,
		                       "floating-point numbers cannot be converted");
	/* NULL and 0 take the other's type. */
	*result = is_pointer(no) && (!is_pointer(yes) || pair.nodes[0]->kind == NODE_INTEGER)
	                  ? *no
	                  : *yes;
	if (!is_pointer(result) && !is_float(result) &&
	    (!yes->type.entry.addr || yes->type.entry.addr != no->type.entry.addr))
		result->type = balance(compiler->code, &pair);
	code_add(compiler->code, STEP_CHOOSE, 0, 0);
	return true;
}

static bool compile_address(struct expression_compiler *compiler, const struct node *node,
                            struct operand *result)
{
	if (!compile_node(compiler, node->operands[0], result))
		return false;
	if (result->storage != IN_MEMORY || result->at.bits)
		return expression_fail(compiler->expression, node->span, "this has no address");
	operand_take_address(compiler->code, result);
	return true;
}

static bool compile_signed(struct expression_compiler *compiler, const struct node *node,
                           struct operand *result)
{
	struct bytecode *code = compiler->code;
	char sign = sign_of(compiler, node);

	if (sign == '-' && node->operands[0]->kind == NODE_REAL) {
		push_float(code, -node->operands[0]->real, sizeof(double));
		*result = word_of(TRACE_TYPE_FLOAT, sizeof(double));
		return true;
	}
	if (!compile_integer(compiler, node->operands[0], result))
		return false;
	result->type = promoted(&result->type);
	code_constant(code, sign == '+' ? 1 : UINT64_MAX);
	code_add(code, sign == '~' ? STEP_XOR : STEP_MULTIPLY, 0, 0);
	code_narrow(code, &result->type);
	return true;
}

static bool compile_unary(struct expression_compiler *compiler, const struct node *node,
                          struct operand *result)
{
	switch (sign_of(compiler, node)) {
	case '*':
		return compile_word(compiler, node->operands[0], result) &&
		       compiler_follow(compiler, node, result);
	case '&':
		return compile_address(compiler, node, result);
	case '!':
		*result = word_of(TRACE_TYPE_BOOL, 1);
		if (!compile_truth(compiler, node->operands[0]))
			return false;
		code_constant(compiler->code, 0);
		code_add(compiler->code, STEP_RELATE, 0, RELATION_EQUAL);
		return true;
	default:
		return compile_signed(compiler, node, result);
	}
}

static bool compile_literal(struct expression_compiler *compiler, const struct node *node,
                            struct operand *result)
{
	*result = (struct operand){ .type = node->type, .storage = IN_WORD };
	if (node->kind == NODE_INTEGER) {
		code_constant(compiler->code, node->integer);
	} else if (node->kind == NODE_REAL) {
		push_float(compiler->code, node->real, sizeof(double));
		*result = word_of(TRACE_TYPE_FLOAT, sizeof(double));
	} else {
		code_literal(compiler->code, node->text, node->length);
		*result = word_of(TRACE_TYPE_STRING, POINTER_SIZE);
	}
	return true;
}

bool compile_node(struct expression_compiler *compiler, const struct node *node,
                  struct operand *result)
{
	static bool (*const compilers[])(struct expression_compiler *, const struct node *,
	                                 struct operand *) = {
		[NODE_INTEGER] = compile_literal, [NODE_REAL] = compile_literal,
		[NODE_STRING] = compile_literal,  [NODE_NAME] = compile_name,
		[NODE_MEMBER] = compile_member,   [NODE_INDEX] = compile_index,
		[NODE_CAST] = compile_cast,       [NODE_UNARY] = compile_unary,
		[NODE_BINARY] = compile_binary,   [NODE_BUFFER] = compile_buffer,
		[NODE_CHOICE] = compile_choice,   [NODE_METHOD] = compile_method,
	};

	return compilers[node->kind](compiler, node, result);
}

static bool compile_shown(struct expression_compiler *compiler, const struct node *node)
{
	struct expression *expression = compiler->expression;
	struct operand operand;

	if (!compile_node(compiler, node, &operand))
		return false;
	if (fields_add_operand(compiler->subject->scope, compiler->code, expression->text,
	                       operand) ||
	    !code_fits(compiler->code))
		return true;
	if (operand.storage == IN_PLACE)
		return expression_fail(expression, node->span,
		                       "the compiler does not say where this is at entry");
	return compiler_refuse(compiler, node, &operand.type, "cannot be recorded whole");
}

static bool compile_root(struct expression *expression, struct subject *subject,
                         struct bytecode *code,
                         bool (*compile)(struct expression_compiler *, const struct node *))
{
	size_t steps = code->steps.count, fields = code->fields.count;
	struct text_span all = { 0, strlen(expression->text) };

	if (compile(&(struct expression_compiler){ expression, subject, code }, expression->root)) {
		if (code_fits(code))
			return true;
		expression_fail(
			expression, all,
			code->fields.count > TRACE_MAX_FIELDS
				? "this makes more than %u values for one call\n"
				  "Name the members that you need."
				: "this is too complex: it has over %u operands at once, or "
				  "too many steps",
			code->fields.count > TRACE_MAX_FIELDS ? TRACE_MAX_FIELDS : RECIPE_STACK);
	}
	code_cut(code, steps, fields);
	return false;
}

bool expression_compile_value(struct expression *expression, struct subject *subject,
                              struct bytecode *code)
{
	return compile_root(expression, subject, code, compile_shown);
}

bool expression_compile_condition(struct expression *expression, struct subject *subject,
                                  struct bytecode *code)
{
	return compile_root(expression, subject, code, compile_truth);
}
