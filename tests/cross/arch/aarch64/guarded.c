/* Exits 0 if a branch past the landing pad of calls.c's tail() is refused. */
#include <signal.h>
#include <unistd.h>

int run(void);
int tail(int x);

static void refused(int signal)
{
	(void)signal;
	_exit(0);
}

int main(void)
{
	int (*volatile inside)(int) = (int (*)(int))((char *)tail + 4);

	if (run())
		return 1;
	signal(SIGILL, refused);
	inside(0);
	return 2;
}
