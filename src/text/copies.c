/* Giving back the private copies of pages of code that are as their files have them. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sys.h"
#include "common/macros.h"
#include "text/commit.h"

typedef uint64_t code_word __attribute__((may_alias));

static bool is_as_in_file(uintptr_t page, long fd, uint64_t offset)
{
	static code_word words[SMALLEST_PAGE / sizeof(code_word)];
	const code_word *code = (const code_word *)page;

	if (sys(lseek, fd, offset, SEEK_SET) != (long)offset)
		return false;
	for (size_t done = 0; done < page_size(); done += sizeof(words)) {
		if (sys(read, fd, words, sizeof(words)) != (long)sizeof(words))
			return false;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (*code++ != words[i])
				return false;
	}
	return true;
}

/* The kernel refuses this for locked pages. */
static void drop(uintptr_t start, uintptr_t end)
{
	if (start < end)
		sys(madvise, start, end - start, MADV_DONTNEED);
}

/* Does those of @pages that lie in the mapping of the first, and returns how many they are. */
static size_t drop_in_mapping(const uintptr_t *pages, size_t count)
{
	struct span first = { .start = (uint8_t *)pages[0], .size = page_size() };
	uintptr_t start = 0, end = 0;
	uint64_t offset;
	long fd = span_open_file(&first, &offset);
	size_t done = 0;

	if (fd < 0)
		return 1;
	for (; done < count && pages[done] < maps_code_end(); done++) {
		if (!is_as_in_file(pages[done], fd, offset + (pages[done] - pages[0])))
			continue;
		if (pages[done] != end) {
			drop(start, end);
			start = pages[done];
		}
		end = pages[done] + page_size();
	}
	drop(start, end);
	sys(close, fd);
	return done ?: 1;
}

bool text_drop_copies(const uintptr_t *pages, size_t count)
{
	if (!text_try_lock())
		return false;
	maps_open();
	for (size_t done = 0; done < count;)
		done += drop_in_mapping(pages + done, count - done);
	maps_close();
	text_unlock();
	return true;
}
