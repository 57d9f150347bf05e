/* What requests.c can only point to. */
#include "requests.h"

static struct session {
	int user;
} session = { 77 };

struct session *the_session = &session;
long served;
