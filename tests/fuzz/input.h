/* A fuzzer's input as an ELF file. */
#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/symbols/binary.h"

/* Calls @examine unless the bytes are refused. The binary's path is "input". */
static inline int with_binary(const uint8_t *data, size_t size, void (*examine)(struct binary *))
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	struct binary *binary;

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	if (!binary_open_fd(fd, "input", &binary))
		examine(binary);
	binary_close(binary);
	close(fd);
	return 0;
}

#endif
