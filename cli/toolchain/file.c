#include "cli/toolchain/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heap/memory.h"

char *read_all(int fd, size_t *size)
{
	size_t capacity = 0;
	char *text = NULL;

	for (*size = 0;;) {
		ssize_t got;

		if (*size + 1 >= capacity) {
			capacity = 2 * capacity + 65536;
			text = xrealloc(text, capacity, 1);
		}
		got = TEMP_FAILURE_RETRY(read(fd, text + *size, capacity - *size - 1));
		if (got < 0) {
			free(text);
			return NULL;
		}
		*size += (size_t)got;
		text[*size] = '\0';
		if (!got)
			return text;
	}
}

static bool is_regular(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

char *read_regular_file(const char *path)
{
	int fd = is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	size_t size;
	char *text;

	if (fd < 0)
		return NULL;
	text = read_all(fd, &size);
	close(fd);
	return text;
}

bool open_regular_image(struct image *image, const char *path)
{
	return is_regular(path) && !image_open(image, path, false);
}
