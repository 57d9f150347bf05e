/* Making executable pages, also where a page that was writable may never become executable. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "text/commit.h"

#define PROT_CODE (PROT_READ | PROT_EXEC)

atomic_bool code_is_shared;

static long copy_to_memfd(const void *draft, size_t size)
{
	struct rlimit limit = { 0 };

	/* Writing past the limit would raise SIGXFSZ. */
	if (sys(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) || limit.rlim_cur < size)
		return -EFBIG;

	long fd = sys(memfd_create, "latent", MFD_CLOEXEC);
	long code = -ENOMEM;

	if (fd < 0)
		return fd;
	if (sys(write, fd, draft, size) == (long)size)
		code = sys(mmap, NULL, size, PROT_CODE, MAP_PRIVATE, fd, 0);
	sys(close, fd);
	return code;
}

/*
 * Needs no descriptor: shared memory is filled through a second mapping, which is gone before the
 * code is used. Debuggers cannot set breakpoints in it.
 */
static long copy_to_shared(const void *draft, size_t size)
{
	long code = sys(mmap, NULL, size, PROT_CODE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (sys_failed(code))
		return code;

	long alias = sys(mremap, code, 0, size, MREMAP_MAYMOVE);
	long error = sys_failed(alias) ? alias : sys(mprotect, alias, size, PROT_READ | PROT_WRITE);

	if (!error) {
		bytes_copy((void *)alias, draft, size);
		arch_flush_code((void *)alias, size);
		code_is_shared = true;
	}
	if (!sys_failed(alias))
		sys(munmap, alias, size);
	if (error)
		sys(munmap, code, size);
	return error ? error : code;
}

long code_prepare(size_t size, code_fill_fn *fill, void *data)
{
	void *draft = memory_alloc(size);

	if (!draft)
		return -ENOMEM;
	fill(draft, size, data);
	arch_flush_code(draft, size);

	long code = sys(mprotect, draft, size, PROT_CODE);

	if (!code)
		return (long)draft;
	if (code != -ENOMEM) {
		code = copy_to_memfd(draft, size);
		if (sys_failed(code))
			code = copy_to_shared(draft, size);
	}
	memory_free(draft, size);
	return code;
}

/* A thread that touches @dest meanwhile faults, and waits in the kernel for the move to end. */
int code_move(void *dest, void *prepared, size_t size)
{
	long moved = sys(mremap, prepared, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, dest);

	return sys_failed(moved) ? (int)moved : 0;
}

int code_map_fill(void *dest, size_t size, code_fill_fn *fill, void *data)
{
	if (!size)
		return -EINVAL;

	long code = code_prepare(size, fill, data);

	if (sys_failed(code))
		return (int)code;

	int error = code_move(dest, (void *)code, size);

	if (error)
		sys(munmap, code, size);
	return error;
}

static void fill_with_copy(void *draft, size_t size, void *bytes)
{
	bytes_copy(draft, bytes, size);
}

int code_map(void *dest, const void *bytes, size_t size)
{
	return code_map_fill(dest, size, fill_with_copy, (void *)bytes);
}
