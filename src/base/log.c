#include "base/log.h"

#include <unistd.h>

#include "base/env.h"
#include "base/forward.h"
#include "base/string.h"
#include "base/sys.h"

#define LOG_PREFIX "latent: "
#define LOG_LINE 512

static latent_log_fn *_Atomic listener;

int latent_log_set(latent_log_fn *callback)
{
	FORWARD(latent_log_set, callback);
	listener = callback;
	return 0;
}

void log_message(enum latent_log_level level, const char *format, ...)
{
	latent_log_fn *callback = listener;

	if (!callback && !env_get("LATENT_DEBUG"))
		return;

	char line[LOG_LINE];
	size_t prefix = string_format(line, sizeof(line), LOG_PREFIX);
	va_list arguments;

	va_start(arguments, format);
	size_t end =
		prefix + string_vformat(line + prefix, sizeof(line) - prefix, format, arguments);
	va_end(arguments);

	if (callback) {
		callback(level, line + prefix);
		return;
	}
	line[end] = '\n';
	sys(write, STDERR_FILENO, line, end + 1);
}
