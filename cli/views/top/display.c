#include "cli/views/top/display.h"

#include <curses.h>
#include <locale.h>
#include <string.h>
#include <term.h>
#include <unistd.h>

#include "cli/base/message.h"
#include "cli/base/text.h"

#define ESCAPE 27
#define DELETE 127
#define OTHER_LINES 4 /* the title, the summary, the columns' titles and the keys */

bool display_fits(void)
{
	int problem;
	bool fits;

	if (setupterm(NULL, STDOUT_FILENO, &problem) != OK)
		return false;
	fits = tigetstr("cup");
	del_curterm(cur_term);
	return fits;
}

void display_open(struct display *display, FILE *in, FILE *out)
{
	setlocale(LC_CTYPE, "");
	display->terminal = newterm(NULL, out, in);
	if (!display->terminal)
		die("cannot use this terminal\nPipe the output through cat to get plain lines.");
	cbreak();
	noecho();
	curs_set(0);
	set_escdelay(25);
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
}

static void draw_line(int row, const char *text, attr_t style)
{
	if (row >= LINES)
		return;
	mvaddstr(row, 0, text);
	/* What did not fit has run over into the next line. */
	clrtobot();
	mvchgat(row, 0, -1, style, 0, NULL);
}

static char *keys_text(const struct display *display, const struct board *board)
{
	if (display->typing)
		return xasprintf("filter: %s_", board->filter);
	return xasprintf(
		"by %s%s%s | sort: s self, c calls, p p99, n name | / filter | a %s | q quit",
		board_order_words[board->order], *board->filter ? ", only " : "", board->filter,
		display->whole ? "last" : "all");
}

void display_draw(const struct display *display, const struct board *board)
{
	board_lines table = board_table(board, display->whole ? &board->whole : &board->last,
	                                (size_t)max(LINES - OTHER_LINES, 0), (size_t)COLS - 1);
	char *title = text_printable(display->title), *keys = keys_text(display, board);

	erase();
	draw_line(0, title, A_BOLD);
	for (size_t i = 0; i < table.count; i++)
		draw_line((int)i + 1, table.items[i], i == 1 ? A_REVERSE : A_NORMAL);
	mvaddnstr(LINES - 1, 0, keys, COLS - 1);
	refresh();
	board_lines_free(&table);
	free(title);
	free(keys);
}

static void type(struct display *display, struct board *board, int key)
{
	size_t length = strlen(board->filter);

	if (key == ESCAPE)
		length = 0;
	else if ((key == KEY_BACKSPACE || key == DELETE || key == '\b') && length)
		length--;
	else if (key >= ' ' && key < DELETE && length + 1 < sizeof(board->filter))
		board->filter[length++] = (char)key;
	board->filter[length] = 0;
	display->typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
}

static void obey(struct display *display, struct board *board, int key)
{
	for (int order = 0; board_order_words[order]; order++)
		if (key == board_order_words[order][0])
			board->order = (enum board_order)order;
	if (key == '/' || key == ESCAPE)
		board->filter[0] = 0;
	display->typing = key == '/';
	display->whole ^= key == 'a';
	/* Whatever else has written to the terminal goes with any key. */
	clearok(stdscr, TRUE);
}

bool display_take_keys(struct display *display, struct board *board)
{
	for (int key; (key = getch()) != ERR;) {
		if (display->typing)
			type(display, board, key);
		else if (key == 'q')
			return false;
		else
			obey(display, board, key);
		display_draw(display, board);
	}
	return true;
}

void display_close(struct display *display)
{
	if (!display->terminal)
		return;
	endwin();
	delscreen(display->terminal);
	display->terminal = NULL;
}
