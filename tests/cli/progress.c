/* The progress bar appears on a terminal after a while, gives way to messages, and nowhere else. */
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "check.h"
#include "cli/base/message.h"
#include "cli/base/terminal.h"

/* What a child that works for over half a second writes to @theirs. */
static const char *shown(int ours, int theirs)
{
	static char text[256];
	size_t size = 0;
	ssize_t more;

	if (!fork()) {
		dup2(theirs, STDERR_FILENO);
		setenv("TERM", "xterm", 1);
		progress_update("reading", 1, 8);
		usleep(510000);
		progress_update("reading", 4, 8);
		print_notice("done");
		_exit(0);
	}
	close(theirs);
	while ((more = read(ours, text + size, sizeof(text) - 1 - size)) > 0)
		size += (size_t)more;
	text[size] = 0;
	CHECK(wait(NULL) > 0);
	return text;
}

int main(void)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY), screen, ends[2];

	if (terminal < 0 || unlockpt(terminal))
		SKIP("there are no pseudo-terminals");
	screen = open(ptsname(terminal), O_RDWR | O_NOCTTY);
	CHECK(screen >= 0);
	CHECK(!strcmp(shown(terminal, screen),
	              "\rreading [############            ]  50%\033[K\r\033[Klatent: done\r\n"));
	CHECK(!pipe(ends));
	CHECK(!strcmp(shown(ends[0], ends[1]), "latent: done\n"));
	return 0;
}
