/* Messages, for the program's callback or LATENT_DEBUG. Formats are those of string_format(). */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <latent/log.h>

void log_message(enum latent_log_level level, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#define log_warning(...) log_message(LATENT_LOG_WARNING, __VA_ARGS__)
#define log_debug(...) log_message(LATENT_LOG_DEBUG, __VA_ARGS__)

#endif
