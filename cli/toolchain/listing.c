#include "cli/toolchain/listing.h"

#include <string.h>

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
		fputs(ENTRIES_ASM, out);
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

bool listing_next_room(const struct listing *listing, struct room *room)
{
	for (size_t line = room->nops; line < listing->lines.count; line++) {
		if (declares_function(listing, line))
			room->in_function = true;
		else if (listing_starts(listing, line, "\t.size\t") ||
		         listing_starts(listing, line, "\t.cfi_endproc"))
			room->in_function = false;
		/* The section, an alignment, the entry, the way back, the label. */
		if (!listing_starts(listing, line, "\t.section\t__patchable_function_entries") ||
		    !listing_starts(listing, line + 4, ".LPFE"))
			continue;
		room->first = line;
		room->section = line + 3;
		room->nops = line + 5;
		room->nop_count = 0;
		while (listing_starts(listing, room->nops + room->nop_count, "\tnop\n") ||
		       listing_starts(listing, room->nops + room->nop_count, "\tnop\t"))
			room->nop_count++;
		return true;
	}
	return false;
}

static bool same_text(const struct line *a, const struct line *b)
{
	return a && a->length == b->length && !memcmp(a->text, b->text, a->length);
}

/*
 * The relocation of type NONE keeps the entry for as long as the linker keeps the code, and the
 * flag "?" puts the entry in the code's COMDAT group. Every linker honours both, unlike flag "o".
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
	text = xasprintf("\t.pushsection " ENTRIES_SECTION ", \"a?\", %%progbits, unique, %zu\n"
	                 "\t.balign 4\n"
	                 ".Llatent_entry%zu: .long .Llatent_site%zu - .\n"
	                 "\t.popsection\n"
	                 "%s.Llatent_site%zu:\n%s",
	                 listing->table_id, site, site, keep ? keep : "", site, code);
	listing_add(listing, line, text);
	free(text);
	free(keep);
}
