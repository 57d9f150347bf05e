/* Serves one text over HTTP. It has no thread, since the command forks while it records. */
#ifndef CLI_VIEWS_METRICS_ENDPOINT_H
#define CLI_VIEWS_METRICS_ENDPOINT_H

#include <stdbool.h>

/* Set the first. It does nothing until it is opened. */
struct endpoint {
	char *(*text)(void); /* allocated */
	struct MHD_Daemon *daemon;
};

/* Listens on @place, which is [HOST:]PORT; on loopback unless it has a host. Exits if it cannot. */
void endpoint_open(struct endpoint *endpoint, const char *place);

/* Answers what has come, and waits for nothing. */
void endpoint_round(struct endpoint *endpoint);

void endpoint_close(struct endpoint *endpoint);

#endif
