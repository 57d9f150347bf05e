/* The type of a value: one of DWARF's or one that is built in, and pointers to those. */
#ifndef CLI_SYMBOLS_VALUES_TYPE_H
#define CLI_SYMBOLS_VALUES_TYPE_H

#include "cli/symbols/values/entry.h"
#include "trace/format.h"

/* Zeroed, it is void. */
struct type {
	Dwarf_Die entry;         /* without typedefs and qualifiers; zeroed if it is built in */
	enum trace_type builtin; /* if so */
	uint8_t size;            /* likewise */
	uint8_t pointers;        /* how many stars stand after all that */
	uint8_t dimension;       /* how many of an array's have been indexed away */
};

enum type_kind {
	TYPE_VOID,
	TYPE_SCALAR, /* a number that fits in a word */
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY,
	TYPE_CLASS,
	TYPE_OTHER,
};

/* Of a variable, a member, a parameter or a function's result. */
struct type type_of(Dwarf_Die *entry);
struct type type_builtin(enum trace_type shown, unsigned size);
struct type type_pointer_to(struct type type);
/* What a pointer or a reference leads to, or an array's element. */
struct type type_target(struct type *type);

enum type_kind type_kind(struct type *type);
/* 0 if it is not known. */
uint64_t type_size(struct type *type);
/* TRACE_TYPE_OPAQUE for all but scalars, pointers and references. */
enum trace_type type_shown(struct type *type);
bool type_is_signed(struct type *type);
/* As in C, for a message. Allocated. */
char *type_text(struct type *type);

/* The words of a spec or a cast, such as "u32" and "str". */
#define TYPE_WORDS \
	"int, uint, long, ulong, i8 to i64, u8 to u64, float, double, bool, char, ptr or str"
bool type_by_word(const char *word, struct type *type);

struct member {
	struct type type;
	struct member_position at;
	const char *name; /* "" for a base */
	Dwarf_Die entry;
	bool unplaced; /* @at says nothing: it is static, or it is in or is a virtual base */
};

/*
 * Calls @visit, until it returns true, for each member with a name: first those of @class itself
 * and of its nameless parts, then those of its bases. Returns whether it did.
 */
bool class_each_member(Dwarf_Die *class, bool (*visit)(void *context, const struct member *member),
                       void *context);

struct scope;

/* The same, with the bases themselves, what is unplaced, and bases that other units define.
 * Without a @scope it is class_each_member(). */
bool class_each_declared(struct scope *scope, Dwarf_Die *class,
                         bool (*visit)(void *context, const struct member *member), void *context);

#endif
