/* The library's messages. It prints nothing unless LATENT_DEBUG is set in the environment. */
#ifndef LATENT_LOG_H
#define LATENT_LOG_H

#include <latent/module.h>

LATENT_API_BEGIN

enum latent_log_level {
	LATENT_LOG_WARNING, /* something that was asked for did not happen */
	LATENT_LOG_DEBUG,
};

/* @message is one line without its newline. The library's locks may be held: do not call it. */
typedef void latent_log_fn(enum latent_log_level level, const char *message);

/*
 * Sends messages to @callback; NULL restores the default. Safe from threads and signal handlers,
 * and after fork().
 */
int latent_log_set(latent_log_fn *callback);

LATENT_API_END

#endif
