/* Noticing the Enter key, without changing the terminal or taking input from a recorded command. */
#ifndef CLI_SESSION_KEYBOARD_H
#define CLI_SESSION_KEYBOARD_H

#include <stdbool.h>
#include <stdint.h>

struct keyboard {
	int fd;      /* -1 unless standard input is a terminal */
	bool shared; /* with the command, for which the input stays */
	int unread, noticed;
	uint64_t looked_ns;
};

void keyboard_open(struct keyboard *keyboard, bool shared);

/* Whether a line has been typed that nobody has read. */
bool keyboard_pressed(struct keyboard *keyboard, uint64_t now_ns);

void keyboard_close(struct keyboard *keyboard);

#endif
