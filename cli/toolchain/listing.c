#include "cli/toolchain/listing.h"

#include <ctype.h>
#include <string.h>

#include "cli/toolchain/entries.h"

#define ROOM_HEAD 6 /* at most so many lines lead from a room's section to its label */

/*
 * The flag "?" puts an entry in the COMDAT group of its code. Before version 2.35, gas cannot keep
 * sections of one name apart, so the linker keeps or drops a file's other functions together.
 */
static const char table_macro[] =
	".macro latent_table id\n"
	".if .gasversion. >= 23500\n"
	".pushsection " ENTRIES_SECTION ", \"a?\", %progbits, unique, \\id\n"
	".else\n"
	".pushsection " ENTRIES_SECTION ", \"a?\", %progbits\n"
	".endif\n"
	".endm\n";

void listing_init(struct listing *listing, const char *text, size_t size)
{
	*listing = (struct listing){ 0 };
	while (size) {
		const char *end = memchr(text, '\n', size);
		size_t length = end ? (size_t)(end - text) + 1 : size;

		array_push(&listing->lines, (struct line){ .text = text, .length = length });
		text += length;
		size -= length;
	}
}

void listing_free(struct listing *listing)
{
	array_for_each(line, &listing->lines)
		free(line->before);
	array_free(&listing->lines);
}

void listing_write(const struct listing *listing, FILE *out)
{
	if (listing->sites)
		fprintf(out, "%s%s", ENTRIES_ASM, table_macro);
	array_for_each(line, &listing->lines) {
		if (line->before)
			fputs(line->before, out);
		if (!line->dropped)
			fwrite_unlocked(line->text, 1, line->length, out);
	}
}

bool listing_starts(const struct listing *listing, size_t line, const char *prefix)
{
	size_t length = strlen(prefix);

	return line < listing->lines.count && listing->lines.items[line].length >= length &&
	       !memcmp(listing->lines.items[line].text, prefix, length);
}

bool listing_holds(const struct listing *listing, size_t line, const char *text)
{
	return line < listing->lines.count &&
	       memmem(listing->lines.items[line].text, listing->lines.items[line].length, text,
	              strlen(text));
}

const char *listing_instruction(const struct listing *listing, size_t line)
{
	const char *text = line < listing->lines.count ? listing->lines.items[line].text : "";
	size_t label = strcspn(text, ": \t\n");

	if (text[label] == ':')
		text += label + 1;
	text += strspn(text, " \t");
	return isalpha((unsigned char)*text) ? text : NULL;
}

size_t listing_next_instruction(const struct listing *listing, size_t line)
{
	while (line < listing->lines.count && !listing_instruction(listing, line))
		line++;
	return line;
}

void listing_drop(struct listing *listing, size_t first, size_t end)
{
	for (size_t line = first; line < end; line++)
		listing->lines.items[line].dropped = true;
	listing->changed = true;
}

void listing_add(struct listing *listing, size_t line, const char *text)
{
	char *earlier = listing->lines.items[line].before;

	listing->lines.items[line].before = xasprintf("%s%s", earlier ?: "", text);
	listing->changed = true;
	free(earlier);
}

static bool declares_function(const struct listing *listing, size_t line)
{
	const struct line *at = &listing->lines.items[line];

	return listing_starts(listing, line, "\t.type\t") && at->length > 9 &&
	       !memcmp(at->text + at->length - 9, "function\n", 9);
}

/* The section, perhaps an alignment, the entry, the way back, the label. Returns its line, or 0. */
static size_t find_room_label(const struct listing *listing, size_t first)
{
	if (!listing_starts(listing, first, "\t.section\t__patchable_function_entries"))
		return 0;
	for (size_t line = first + 1; line <= first + ROOM_HEAD; line++)
		if (listing_starts(listing, line, ".LPFE"))
			return line;
	return 0;
}

bool listing_next_room(const struct listing *listing, struct room *room)
{
	for (size_t line = room->nops; line < listing->lines.count; line++) {
		size_t label;

		if (declares_function(listing, line))
			room->in_function = true;
		else if (listing_starts(listing, line, "\t.size\t") ||
		         listing_starts(listing, line, "\t.cfi_endproc"))
			room->in_function = false;
		label = find_room_label(listing, line);
		if (!label)
			continue;
		room->first = line;
		room->section = label - 1;
		room->nops = label + 1;
		room->nop_count = 0;
		while (listing_starts(listing, room->nops + room->nop_count, "\tnop\n") ||
		       listing_starts(listing, room->nops + room->nop_count, "\tnop\t"))
			room->nop_count++;
		return true;
	}
	return false;
}

size_t listing_find_body(const struct listing *listing, const struct room *room)
{
	size_t after = room->nops + room->nop_count;
	size_t first_instruction = listing_next_instruction(listing, after);

	for (size_t line = after; line < first_instruction; line++) {
		if (listing_starts(listing, line, "\t.cfi_startproc"))
			return line + 1;
		if (listing_starts(listing, line, "\t.cfi_endproc") ||
		    listing_starts(listing, line, "\t.size\t"))
			break;
	}
	return after;
}

static bool same_text(const struct line *a, const struct line *b)
{
	return a && a->length == b->length && !memcmp(a->text, b->text, a->length);
}

/*
 * The relocation of type NONE keeps the entry for as long as the linker keeps the code. Every
 * linker honours that, unlike the flag "o".
 */
void listing_add_site(struct listing *listing, size_t line, const struct room *room,
                      const char *code)
{
	const struct line *section = &listing->lines.items[room->section];
	size_t site = listing->sites++;
	char *keep = NULL, *text;

	if (!same_text(listing->table_owner, section)) {
		listing->table_owner = section;
		listing->table_id++;
		keep = xasprintf("\t.reloc ., BFD_RELOC_NONE, .Llatent_entry%zu\n", site);
	}
	text = xasprintf("\tlatent_table %zu\n"
	                 "\t.balign 4\n"
	                 ".Llatent_entry%zu: .long .Llatent_site%zu - .\n"
	                 "\t.popsection\n"
	                 "%s.Llatent_site%zu:\n%s",
	                 listing->table_id, site, site, keep ? keep : "", site, code);
	listing_add(listing, line, text);
	free(text);
	free(keep);
}
