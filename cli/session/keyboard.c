#include "cli/session/keyboard.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "common/macros.h"

#define LOOK_NS (25 * NSEC_PER_MSEC)

void keyboard_open(struct keyboard *keyboard, bool shared)
{
	*keyboard = (struct keyboard){ .fd = -1, .shared = shared };
	if (isatty(STDIN_FILENO))
		keyboard->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
}

/* A command that waits for input takes it at once, so what is there at two looks was not for it. */
bool keyboard_pressed(struct keyboard *keyboard, uint64_t now_ns)
{
	int unread = 0, earlier = keyboard->unread;

	if (keyboard->fd < 0 || now_ns - keyboard->looked_ns < LOOK_NS)
		return false;
	keyboard->looked_ns = now_ns;
	if (tcgetpgrp(keyboard->fd) != getpgrp() || ioctl(keyboard->fd, FIONREAD, &unread))
		return false;
	if (!keyboard->shared)
		return unread && !tcflush(keyboard->fd, TCIFLUSH);
	keyboard->unread = unread;
	keyboard->noticed = min(keyboard->noticed, unread);
	if (min(earlier, unread) <= keyboard->noticed)
		return false;
	keyboard->noticed = unread;
	return true;
}

void keyboard_close(struct keyboard *keyboard)
{
	if (keyboard->fd >= 0)
		close(keyboard->fd);
	keyboard->fd = -1;
}
