/* Functions' recipes in the arena, and the fields that describe their payloads in the trace. */
#ifndef CLI_SESSION_RECIPES_H
#define CLI_SESSION_RECIPES_H

#include "cli/symbols/values/code.h"
#include "heap/map.h"
#include "trace/write/writer.h"

struct recipe_code {
	struct bytecode condition, arguments, result;
	uint16_t flags; /* enum recipe_flag */
};

struct recipe_page {
	field_array arguments, result;
	bool late;
};

struct enumeration {
	ARRAY(struct trace_enumerator_def) enumerators;
};

/* Its names are copies, since a binary's file may be overwritten before they are needed. */
struct recipe_book {
	struct recipes *shared;
	ARRAY(uint64_t) words;   /* a copy of those in @shared */
	struct trace_map places; /* a recipe's, from 1, by its hash */
	struct trace_map pages;  /* from 1, by function */
	ARRAY(struct recipe_page) fields;
	struct trace_map enumerations; /* ids, by the entry's address */
	ARRAY(struct enumeration) names;
	bool full; /* some recipe found no room */
};

/* Takes the fields out of @code. False if there is no room. */
bool recipes_publish(struct recipe_book *book, uint32_t function, struct recipe_code *code);

void recipes_define(const struct recipe_book *book, struct trace_writer *writer, uint32_t function);

void recipes_free(struct recipe_book *book);

#endif
