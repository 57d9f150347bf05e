/* The types of requests.c, which is a server in small. */
#ifndef REQUESTS_H
#define REQUESTS_H

#include <stdint.h>

enum method {
	GET = 1,
	PUT = 200,
};

typedef struct word {
	void *text;
	int length;
} word_t;

struct request {
	uint64_t id;
	enum method method;
	int count;
	word_t *words[3];
	struct request *next;
	struct session *session; /* only session.c knows what it is */
	char tag[4];
	short grid[2][3];
	unsigned flags : 3;
	int delta : 5;
	union {
		float weight;
		unsigned bits;
	};
	double price;
	const char *path;
};

extern long served;
extern struct session *the_session;

#endif
