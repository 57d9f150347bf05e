#include "cli/views/metrics/endpoint.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>

#include "cli/base/message.h"
#include "cli/base/units.h"
#include "cli/views/metrics/exposition.h"

#define UNUSED __attribute__((unused))
#define LOOPBACK "127.0.0.1"
#define MOST_CLIENTS 64U
#define IDLE_SECONDS 30U

/* It brings a TLS library and nine others, which would double every command's time to start. */
#define LIBRARY "libmicrohttpd.so.12"
#define DECLARE(name) __typeof__(MHD_##name) *name
#define FIND(library, name) (mhd.name = dlsym(library, "MHD_" #name))

static struct {
	DECLARE(start_daemon);
	DECLARE(run);
	DECLARE(stop_daemon);
	DECLARE(create_response_from_buffer);
	DECLARE(add_response_header);
	DECLARE(queue_response);
	DECLARE(destroy_response);
} mhd;

static void load_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	if (!library || !FIND(library, start_daemon) || !FIND(library, run) ||
	    !FIND(library, stop_daemon) || !FIND(library, create_response_from_buffer) ||
	    !FIND(library, add_response_header) || !FIND(library, queue_response) ||
	    !FIND(library, destroy_response))
		die("--listen needs libmicrohttpd: %s\nInstall it, or keep a file up to date with -o.",
		    dlerror());
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, char *text)
{
	struct MHD_Response *response =
		mhd.create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result;

	free(text);
	if (!response)
		return MHD_NO;
	mhd.add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, EXPOSITION_TYPE);
	mhd.add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
	mhd.add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = mhd.queue_response(connection, status, response);
	mhd.destroy_response(response);
	return result;
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *path,
                              const char *method, UNUSED const char *version,
                              UNUSED const char *body, UNUSED size_t *size, UNUSED void **state)
{
	const struct endpoint *endpoint = data;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, xstrdup("Use GET.\n"));
	if (strcmp(path, "/metrics") != 0 && strcmp(path, "/") != 0)
		return reply(connection, MHD_HTTP_NOT_FOUND, xstrdup("See /metrics.\n"));
	return reply(connection, MHD_HTTP_OK, endpoint->text());
}

/* An IPv6 address stands in brackets. */
static struct addrinfo *resolve(const char *place)
{
	const char *colon = strrchr(place, ':'), *port = colon ? colon + 1 : place;
	size_t length = colon ? (size_t)(colon - place) : 0;
	size_t bracket = length > 2 && *place == '[' && colon[-1] == ']';
	char *host = length ? xstrndup(place + bracket, length - 2 * bracket) : xstrdup(LOOPBACK);
	struct addrinfo *found;
	uint64_t number;
	int error;

	if (!parse_count(port, &number) || !number || number > UINT16_MAX)
		die_usage("--listen takes [HOST:]PORT, such as 9464 or 0.0.0.0:9464, not '%s'",
		          place);
	error = getaddrinfo(strcasecmp(host, "localhost") ? host : LOOPBACK, port,
	                    &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
	if (error)
		die("cannot listen on %s: %s", place, gai_strerror(error));
	free(host);
	return found;
}

/* libmicrohttpd could make the socket, but would not tell why it failed. */
static int listen_on(const char *place)
{
	struct addrinfo *address = resolve(place);
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, MOST_CLIENTS))
		die("cannot listen on %s: %m\nChoose another port or address with --listen.",
		    place);
	freeaddrinfo(address);
	return fd;
}

void endpoint_open(struct endpoint *endpoint, const char *place)
{
	load_library();
	endpoint->daemon = mhd.start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, answer, endpoint, MHD_OPTION_LISTEN_SOCKET,
		listen_on(place), MHD_OPTION_CONNECTION_LIMIT, MOST_CLIENTS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	if (!endpoint->daemon)
		die("cannot serve HTTP on %s", place);
}

void endpoint_round(struct endpoint *endpoint)
{
	if (endpoint->daemon)
		mhd.run(endpoint->daemon);
}

void endpoint_close(struct endpoint *endpoint)
{
	if (endpoint->daemon)
		mhd.stop_daemon(endpoint->daemon);
	endpoint->daemon = NULL;
}
