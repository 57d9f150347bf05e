/*
 * An ordinary program to trace: it counts words with a hash table that has one flaw.
 *
 *	latent cc gcc -O2 demo.c -o demo && latent record -- ./demo && latent report
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define WORDS 200000
#define BUCKETS 1024

struct entry {
	struct entry *next;
	char word[8];
	int count;
};

static struct entry *buckets[BUCKETS];

static NOINLINE void next_word(char word[8])
{
	static unsigned seed = 1;

	for (int i = 0; i < 3; i++) {
		seed = seed * 1103515245 + 12345;
		word[i] = (char)('a' + (seed >> 16) % 16);
	}
	word[3] = 0;
}

/* The flaw: it reads only the first letter. */
static NOINLINE unsigned hash_word(const char *word)
{
	return (unsigned)word[0] % BUCKETS;
}

static NOINLINE struct entry *find_entry(struct entry *entry, const char *word)
{
	while (entry && strcmp(entry->word, word) != 0)
		entry = entry->next;
	return entry;
}

static NOINLINE struct entry *add_entry(struct entry **bucket, const char word[8])
{
	struct entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		abort();
	memcpy(entry->word, word, sizeof(entry->word));
	entry->next = *bucket;
	*bucket = entry;
	return entry;
}

static NOINLINE int count_word(const char word[8])
{
	struct entry **bucket = &buckets[hash_word(word)];
	struct entry *entry = find_entry(*bucket, word);

	if (!entry)
		entry = add_entry(bucket, word);
	return ++entry->count;
}

int main(void)
{
	int different = 0;

	for (int i = 0; i < WORDS; i++) {
		char word[8] = "";

		next_word(word);
		different += count_word(word) == 1;
	}
	printf("%d words, %d different\n", WORDS, different);
	return 0;
}
