#include "trace/write/file.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not write(), at which the thread could be cancelled. */
static int write_all(void *context, const void *data, size_t size)
{
	struct trace_file_sink *file = context;

	for (size_t done = 0; done < size;) {
		ssize_t written =
			syscall(SYS_write, file->fd, (const char *)data + done, size - done);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? -errno : -ENOSPC;
		done += (size_t)written;
		file->size += (size_t)written;
	}
	return 0;
}

void trace_file_sink_plain(struct trace_file_sink *file, int fd)
{
	*file = (struct trace_file_sink){ .sink = { .context = file, .write = write_all },
		                          .fd = fd };
}
