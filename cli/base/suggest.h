/* Finds the word that was probably meant. */
#ifndef CLI_BASE_SUGGEST_H
#define CLI_BASE_SUGGEST_H

struct suggestion {
	const char *typed;
	const char *best; /* NULL until a candidate comes close enough */
	unsigned int distance;
};

/* Start from `struct suggestion s = { .typed = word };` and offer every candidate. */
void suggest(struct suggestion *suggestion, const char *candidate);

#endif
